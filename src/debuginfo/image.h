/* libelf's view of an image. Each size is checked before libelf allocates it. */
#pragma once

#include "outline.h"
#include <elfutils/libdw.h>
#include <ttop/base/buffer.h>

/* A libelf handle for one thread, or NULL. It reads through the image's descriptor on demand. */
Elf *image_begin(const struct image *image);
/* The same, but mapped: the parser dies of SIGBUS if the file shrinks during a read. */
Elf *image_begin_mapped(const struct image *image);
Elf_Scn *section_header_find(Elf *elf, const char *name, GElf_Shdr *header);
/* Only one with contents. @elf may be NULL. */
Elf_Scn *section_find(Elf *elf, const char *name, GElf_Shdr *header);
/* Never NULL. */
const char *section_name(Elf *elf, const GElf_Shdr *header);
/* The memory that the section's contents take once they are decompressed. */
uint64_t section_cost(const struct image *image, Elf *elf, const GElf_Shdr *header);
/* Keeps libdw from loading it. Only the handle changes. */
void section_hide(Elf_Scn *section);
/* For after libdw has loaded them: ends each section of strings with a NUL. */
void sections_terminate_strings(Elf *elf);
/* Also for then: whether any is in zstd, and this libelf cannot read that. */
bool sections_need_zstd(Elf *elf);

/* The CRC-32 that .gnu_debuglink holds. */
uint32_t image_checksum(const struct image *image);
