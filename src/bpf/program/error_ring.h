/* Keeps the end of what each process writes to standard error. */
#pragma once

#include <ttop/bpf/error_output.h>

#include "buffer.h"

#define KEPT_BUFFERS 16

struct error_ring {
	struct error_output output;
	char unused[ERROR_OUTPUT_BYTES]; /* the verifier cannot tell that no copy reaches it */
	__u64 written_ns, stale;	 /* for the program that uses the ring to set */
};

/* Kept with the main thread. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct error_ring);
} error_rings SEC(".maps");

static __always_inline struct error_ring *error_ring_of_current(__u64 flags)
{
	return bpf_task_storage_get(&error_rings, bpf_get_current_task_btf()->group_leader, NULL,
				    flags);
}

__noinline int keep_error_output(__u64 address, __u64 size)
{
	struct error_ring *ring = error_ring_of_current(BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 kept = at_most(size, ERROR_OUTPUT_BYTES), start, before_wrap;

	if (!ring)
		return 0;
	start = (__sync_fetch_and_add(&ring->output.written, size) + size - kept) %
		ERROR_OUTPUT_BYTES;
	before_wrap = ERROR_OUTPUT_BYTES - start;
	before_wrap = at_most(kept < before_wrap ? kept : before_wrap, ERROR_OUTPUT_BYTES);
	address += size - kept;
	bpf_probe_read_user(ring->output.text + at_most(start, ERROR_OUTPUT_BYTES - 1), before_wrap,
			    (void *)address);
	bpf_probe_read_user(ring->output.text, at_most(kept - before_wrap, ERROR_OUTPUT_BYTES),
			    (void *)address + before_wrap);
	return 0;
}

/* Returns how many bytes it has kept, which is at most @left. */
__noinline int keep_error_buffer(__u64 vector, __u32 left)
{
	__u64 buffer[2] = {};

	bpf_probe_read_user(buffer, sizeof(buffer), (void *)vector);
	left = buffer[1] < left ? buffer[1] : left;
	keep_error_output(buffer[0], left);
	return left;
}

/* For a writev() of @count buffers that has written @size bytes. */
static __always_inline int keep_error_vector(__u64 vector, __u64 count, __u32 size)
{
	for (__u64 i = 0; i < KEPT_BUFFERS && i < count && size; i++)
		size -= keep_error_buffer(vector + 16 * i, size);
	return 0;
}
