/* The rest of what elf_image.h offers, for this folder. */
#pragma once

#include <ttop/debuginfo/elf_image.h>

/* Returns how many bytes it got from @offset in the file. */
size_t image_read_at(const struct image *image, uint64_t offset, void *out, size_t size);
/* libelf allocates for every section at once, and the first one can claim billions. */
bool image_is_modest(const struct image *image);
void build_id_from_notes(struct build_id *id, const void *notes, size_t size);
/* Where the debug file for @id is installed. The caller frees it. */
char *build_id_path(const struct build_id *id);
