/*
 * The outline of an ELF file, and bounded reads of its contents. Any user can craft these files or
 * change them meanwhile, so they are read, not mapped.
 */
#pragma once

#include <ttop/arch/registers.h>
#include <ttop/base/vector.h>

struct segment {
	uint64_t address, offset, file_size, memory_size;
	bool executable;
};

struct build_id {
	uint8_t length, bytes[63];
};

/* Contents that are in memory already, and that someone else owns. */
struct resident_range {
	uint64_t address, size;
	const char *bytes;
};

struct image {
	int fd;	      /* not its own; -1 leaves only what is resident */
	enum abi abi; /* ABI_NONE unless it is ELF for a known machine */
	uint64_t size, size_on_disk;
	struct build_id build_id;
	uint64_t entry;
	uint64_t eh_frame_header; /* its address, or 0 */
	VECTOR(struct segment) segments;
	VECTOR(struct resident_range) resident;
};

/* @fd may be -1. False if it is no sound ELF file. Call image_free() in either case. */
bool image_parse(struct image *image, int fd);
void image_free(struct image *image);

const struct segment *image_segment_at(const struct image *image, uint64_t address);
bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address);
/* Returns how many bytes it got. */
size_t image_read(const struct image *image, uint64_t address, void *out, size_t size);

/* Of the running kernel. Empty if it does not tell. */
struct build_id kernel_build_id(void);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
