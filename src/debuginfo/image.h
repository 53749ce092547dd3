/*
 * The outline of an ELF file, and bounded access to the rest. Any user can craft these files or
 * change them meanwhile, so they are read, not mapped, and each size is checked before libelf
 * allocates it.
 */
#pragma once

#include <elfutils/libdw.h>
#include <sys/stat.h>
#include <ttop/arch/registers.h>
#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

struct segment {
	uint64_t address, offset, file_size, memory_size;
	bool executable;
};

struct build_id {
	uint8_t length, bytes[63];
};

/* Constant once it is open, so threads may share it. */
struct image {
	int fd;	      /* -1 without a file */
	enum abi abi; /* ABI_NONE unless it is ELF for a known machine */
	bool remote;  /* see remote.h */
	struct stat status;
	struct build_id build_id;
	uint64_t entry;
	uint64_t eh_frame_header; /* its address, or 0 */
	VECTOR(struct segment) segments;
};

/* An O_PATH descriptor of @path and its @status, if it is a regular file; else -1 and errno. */
int regular_file_find(int directory, const char *path, int flags, struct stat *status);
/* Trades that for one that reads. So a FIFO or a device is never opened. */
int regular_file_reopen(int found);

/* Takes over @fd, which may be -1. False if it is no sound ELF file; close it in either case. */
bool image_open(struct image *image, int fd);
bool image_open_path(struct image *image, const char *path);
void image_close(struct image *image);
/* False while its file system does not answer. Ask before a libelf handle reads on. */
bool image_answers(const struct image *image);
/* Whether the file has been written to since it was opened. */
bool image_was_touched(const struct image *image);
/* Whether it holds another program by now. */
bool image_was_rewritten(const struct image *image);

const struct segment *image_segment_at(const struct image *image, uint64_t address);
bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address);
/* Returns how many bytes it got. */
size_t image_read(const struct image *image, uint64_t address, void *out, size_t size);

/* A libelf handle for one thread, or NULL. It must end before the image does. */
Elf *image_begin(const struct image *image);
Elf_Scn *section_header_find(Elf *elf, const char *name, GElf_Shdr *header);
/* Only one with contents. @elf may be NULL. */
Elf_Scn *section_find(Elf *elf, const char *name, GElf_Shdr *header);
/* Never NULL. */
const char *section_name(Elf *elf, const GElf_Shdr *header);
/* The memory that the section's contents take once they are decompressed. */
uint64_t section_cost(const struct image *image, Elf *elf, const GElf_Shdr *header);
/* Keeps libdw from loading it. Only the handle changes. */
void section_hide(Elf_Scn *section);

void build_id_from_notes(struct build_id *id, const void *notes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
/* Where the debug file for @id is installed below @root, which is "" for ttop's own. */
char *build_id_path(const char *root, const struct build_id *id);
