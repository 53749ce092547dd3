/*
 * Memory in which a record is put together. A function that is not static is verified once instead
 * of at each call, and the verifier does not track values that are kept in a map. So the copying
 * functions are global and keep their state here, which makes loading quick. A global function must
 * test its pointers. Linux 6.1 allows calls eight deep.
 */
#pragma once

#include "python_walk.h"

#ifdef __bpf__
#include "kernel.h"

#define KEEP_LOOP _Pragma("nounroll")
#define UNROLL_LOOP _Pragma("unroll")

/* Bounds a size in a way that the verifier can follow. */
static __always_inline __u64 at_most(__u64 size, const __u64 limit)
{
	asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(size) : "i"(limit));
	return size;
}

/* Returns 0, or else fills @to with zeros. */
static __always_inline long read_user(void *to, __u64 size, __u64 address)
{
	return bpf_probe_read_user(to, size, (const void *)address);
}
#else
#include "outside.h"
#endif

#define OFFSET_MASK 0xffff
#define PAGE_BYTES 4096

/* Too large for a per-CPU map: use an array without max_entries, which gets one for each CPU. */
struct record_buffer {
	__u8 bytes[OFFSET_MASK + 1 + 2 * PAGE_BYTES];
	__u32 used;
	__u32 last_read;   /* @used after the last page that could be read */
	__u64 from, end;   /* the user memory that is still to be copied */
	__u32 stack_start; /* @used before the first page of the latest stack */
	struct {
		__u32 chunk, offset, room;
		bool takes_stack; /* its pages are read straight into the ring */
	} ring;			  /* for shared_ring.h */
	struct python_walk python;
};

static __always_inline void *buffer_at(struct record_buffer *buffer, const __u32 *offset)
{
	__u64 bounded = *(const volatile __u32 *)offset;

	barrier_var(bounded);
	return buffer->bytes + (bounded & OFFSET_MASK);
}

static __always_inline void *buffer_end(struct record_buffer *buffer)
{
	return buffer_at(buffer, &buffer->used);
}
