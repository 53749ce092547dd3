/* Reads a running JVM's memory, which is untrusted and may change or go away at any time. */
#pragma once

#include <ttop/base/macros.h>

#define READ_BYTES 1024
#define CACHED_READS 64

struct vm_block {
	uint64_t address, epoch;
	uint8_t bytes[READ_BYTES];
};

struct vm_memory {
	int fd; /* /proc/PID/mem, which never comes to stand for another process or program */
	/* A read that fails gives zeros and sets this, so a decoder checks once, at its end. */
	bool failed;
	bool has_ended; /* the process had ended by the latest read from the kernel */
	uint32_t reads_left;
	uint64_t epoch; /* the blocks of another are out of date */
	struct vm_block blocks[CACHED_READS];
};

/* Makes later reads see the memory as it is then. Call it before the first. */
static inline void vm_memory_refresh(struct vm_memory *memory)
{
	memory->epoch++;
	memory->failed = false;
}

void vm_read(struct vm_memory *memory, uint64_t address, void *out, size_t size);
/* An unsigned number of @size bytes. A size outside 1 to 8 fails. */
uint64_t vm_number(struct vm_memory *memory, uint64_t address, size_t size);
/* A C string, cut to fit into @size. Returns @out. */
const char *vm_string(struct vm_memory *memory, uint64_t address, char *out, size_t size);

static inline uint64_t vm_word(struct vm_memory *memory, uint64_t address)
{
	return vm_number(memory, address, sizeof(uint64_t));
}
