/*
 * Rings in memory that a BPF program shares with ttop, one for each CPU. Programs include this
 * header too. perf's rings cost a record 0.5 us more, and a second copy of its stack.
 *
 * A ring is a run of chunks, since Linux before 6.0 limits an array's elements to 4 MiB. Positions
 * count bytes and never wrap. An entry that passes the end of its chunk goes on in the slack behind
 * it, and as much of the next chunk stays unused.
 */
#pragma once

#include <linux/types.h>

#define RING_CHUNK_MAX (2U << 20)
/* For an entry's head, the largest record, and a page that begins at its end. */
#define RING_SLACK (72U << 10)

/* The same for all CPUs. The sizes are powers of two. */
struct ring_sizes {
	__u32 ring_bytes, chunk_bytes, chunk_shift;
	__u32 watermark; /* the reader is woken each time this much has been written */
};

/* Each side writes its own cache line. */
struct ring_control {
	__u64 head;
	__u64 woken_at; /* the head at the last wake-up */
	__u64 woken_doze;
	__u64 program_padding[5];

	__u64 tail;
	__u64 doze; /* changes when the reader wants to be woken by the next entry */
	__u32 first_chunk;
	__u32 is_traced;
	__u64 reader_padding[5];
};

/* The record follows. */
struct ring_entry {
	__u64 time_ns;
	__u32 size; /* a multiple of 8, with this head */
	__u32 pid, tid;
	__u32 padding;
};
