/* Writes into the rings of ttop/bpf/ring_layout.h. The caller keeps others off its CPU's ring. */
#pragma once

#include <ttop/bpf/ring_layout.h>

#include "buffer.h"

const volatile struct ring_sizes ring_sizes;

/* User space makes it, and chooses its sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 8);
} ring_chunks SEC(".maps");

/* Only its wake-ups count. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring_bell SEC(".maps");

static __always_inline __u64 ring_waiting(const struct ring_control *ring)
{
	return ring->head - *(const volatile __u64 *)&ring->tail;
}

/* Notes in @out where its record will lie, and how large it may be. */
static __always_inline void ring_reserve(const struct ring_control *ring, struct record_buffer *out)
{
	__u64 taken = ring_waiting(ring) + sizeof(struct ring_entry);
	__u32 offset = ring->head & (ring_sizes.ring_bytes - 1);

	out->ring.chunk = ring->first_chunk + (offset >> ring_sizes.chunk_shift);
	out->ring.offset = offset;
	out->ring.room = taken < ring_sizes.ring_bytes ? ring_sizes.ring_bytes - taken : 0;
}

static __always_inline struct ring_entry *reserved_entry(struct record_buffer *out)
{
	__u32 index = out->ring.chunk;
	void *chunk = bpf_map_lookup_elem(&ring_chunks, &index);

	return chunk ? chunk + (out->ring.offset & (ring_sizes.chunk_bytes - 1) & ~7) : NULL;
}

/* Where the next @size bytes of the record go if they are not to be copied twice. */
static __always_inline void *ring_place(struct record_buffer *out, __u64 size)
{
	struct ring_entry *entry = reserved_entry(out);
	__u64 used = out->used;

	if (!entry || !out->ring.takes_stack || used + size > out->ring.room)
		return buffer_end(out);
	barrier_var(used);
	return (void *)(entry + 1) + (used & OFFSET_MASK);
}

static __always_inline void ring_publish(struct ring_control *ring, __u64 head)
{
#ifdef __TARGET_ARCH_x86
	asm volatile("" ::: "memory");
	*(volatile __u64 *)&ring->head = head;
#else
	/* Only an exchange keeps the entry's stores ahead of this one. */
	__sync_lock_test_and_set(&ring->head, head);
#endif
}

/* Sends the reserved record, of which the first @buffered bytes are still in @out. */
static __always_inline bool ring_commit(struct ring_control *ring, struct record_buffer *out,
					__u32 buffered, __u32 pid, __u32 tid)
{
	struct ring_entry *entry = reserved_entry(out);
	__u32 size = (out->used + 7) & ~7;
	__u64 head, doze;

	if (!entry || size > out->ring.room)
		return false;
	bpf_probe_read_kernel(entry + 1, at_most(buffered, OFFSET_MASK), out->bytes);
	size += sizeof(*entry);
	*entry = (struct ring_entry){ bpf_ktime_get_ns(), size, pid, tid };
	head = ring->head + size;
	ring_publish(ring, head);

	doze = *(volatile __u64 *)&ring->doze;
	if (head - ring->woken_at >= ring_sizes.watermark || doze != ring->woken_doze) {
		ring->woken_at = head;
		ring->woken_doze = doze;
		bpf_ringbuf_output(&ring_bell, &head, sizeof(head), BPF_RB_FORCE_WAKEUP);
	}
	return true;
}
