/*
 * Finds a thread's PyThreadState without help from user space, so that the first event of a
 * program that was never seen has its frames. CPython keeps a pointer to it, even without the GIL,
 * under a pthread key or, from 3.15, in a thread-local variable. The state names its thread, and
 * the sizes of its frame's types tell the layout. User space checks that against the file.
 */
#pragma once

#include "python_frames.h"

/* In glibc's struct pthread and in musl's, which lie at or below the thread pointer. */
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define TLS_ABOVE_THREAD_POINTER
#define GLIBC_ROBUST_LIST 0xe0
#define GLIBC_IS_BELOW(distance) ((distance)-1024 < PAGE_BYTES)
#define GLIBC_PTHREAD_SIZE_MIN 0x700
#define MUSL_PTHREAD_SIZE 200
#define MUSL_KEYS 0x70
#else
#define GLIBC_ROBUST_LIST 0x2e0
#define GLIBC_IS_BELOW(distance) (!(distance))
#define MUSL_PTHREAD_SIZE 0
#define MUSL_KEYS 0x80
#endif
#define GLIBC_KEYS (GLIBC_ROBUST_LIST + 0x30)

#define PYTHON_STATE_READ 192
#define PYTHON_SLOT_BYTES (PYTHON_SLOTS * sizeof(__u64))
#define PYTHON_LAYOUTS (sizeof(python_layouts) / sizeof(*python_layouts))

static const struct python_layout python_layouts[] = {
#include <ttop/callchain/python_layouts.def>
};

enum python_match {
	PYTHON_NO = 0,
	PYTHON_PERHAPS = 1, /* it names the thread, but has no frame of a known layout yet */
	PYTHON_YES = 2,
};

/* Reads the values of the first pthread keys, and the thread-local variables nearest at hand. */
__noinline int python_read_slots(struct python_walk *walk, __u64 pointer, __u64 robust_list)
{
	__u64 keys = 0, start, size;

	if (!walk)
		return 0;
	walk->self = robust_list - GLIBC_ROBUST_LIST;
#ifdef TLS_ABOVE_THREAD_POINTER
	/* The kernel learns of a new program's thread pointer only when it first switches away. */
	if (!pointer)
		pointer = walk->self + GLIBC_PTHREAD_SIZE_MIN;
#endif
	if (!GLIBC_IS_BELOW(pointer - walk->self)) {
		walk->self = pointer - MUSL_PTHREAD_SIZE;
		read_user(&keys, sizeof(keys), walk->self + MUSL_KEYS);
	}
	read_user(walk->slots, PYTHON_SLOT_BYTES, keys ?: walk->self + GLIBC_KEYS);
#ifdef TLS_ABOVE_THREAD_POINTER
	start = pointer;
	size = PAGE_BYTES - pointer % PAGE_BYTES;
#else
	start = pointer - PYTHON_SLOT_BYTES;
	size = (pointer - 1) % PAGE_BYTES + 1;
#endif
	if (!read_user(walk->slots + PYTHON_SLOTS, PYTHON_SLOT_BYTES, start))
		return 0;
	/* The next page may never have been touched. */
	size = at_most(size, PYTHON_SLOT_BYTES);
	read_user(walk->slots + PYTHON_SLOTS, size, start == pointer ? start : pointer - size);
	return 0;
}

static __always_inline __u64 python_type_size(const __u8 *object)
{
	__u64 size = 0;

	read_user(&size, sizeof(size), python_word(object, PYTHON_OBJECT_TYPE) + PYTHON_TYPE_SIZE);
	return size;
}

/* Tries one layout on the state that has been read. */
__noinline int python_try_layout(struct python_walk *walk, __u32 index)
{
	const struct python_layout *layout = &python_layouts[at_most(index, PYTHON_LAYOUTS - 1)];
	const __u8 *frame;

	if (!walk || python_word(walk->state, layout->thread_id) != walk->self)
		return PYTHON_NO;
	walk->layout = *layout;
	python_find_first_frame(walk);
	frame = walk->next_frame ? python_read_frame(walk, walk->next_frame) : NULL;
	if (frame && python_frame_flags(layout, frame) == PYTHON_FRAME_MARK)
		frame = python_read_frame(walk, python_word(frame, layout->frame_previous));
	if (!frame)
		return PYTHON_PERHAPS;
	if (layout->frame_type_size && python_type_size(frame) != layout->frame_type_size)
		return PYTHON_PERHAPS;
	if (read_user(walk->code, layout->code_size,
		      python_word(frame, layout->frame_code) & ~PYTHON_TAG_BITS) ||
	    python_type_size(walk->code) != layout->code_size)
		return PYTHON_PERHAPS;
	walk->thread.code_type = python_word(walk->code, PYTHON_OBJECT_TYPE);
	walk->thread.layout = index;
	return PYTHON_YES;
}

__noinline int python_try_slot(struct python_walk *walk, __u32 index)
{
	__u64 address;
	int match = PYTHON_NO;

	if (!walk)
		return PYTHON_NO;
	address = walk->slots[at_most(index, 2 * PYTHON_SLOTS - 1)];
	/* A failed read is costly, so numbers are told from addresses first. */
	if (address < walk->lowest || address % sizeof(__u64) || address >> 56 ||
	    read_user(walk->state, PYTHON_STATE_READ, address))
		return PYTHON_NO;
	KEEP_LOOP
	for (__u32 i = 0; i < PYTHON_LAYOUTS && !(match & PYTHON_YES); i++)
		match |= python_try_layout(walk, i);
	walk->thread.state = match & PYTHON_YES ? address : 0;
	return match;
}

/* Searches the slots that have been read. Returns whether the result will stay as it is. */
__noinline int python_search_slots(struct python_walk *walk)
{
	int match = PYTHON_NO;

	if (!walk)
		return false;
	walk->thread.state = 0;
	KEEP_LOOP
	for (__u32 i = 0; i < 2 * PYTHON_SLOTS && !(match & PYTHON_YES); i++)
		match |= python_try_slot(walk, i);
	return match != PYTHON_PERHAPS;
}

/*
 * Returns whether the thread runs Python, and then has its state read. A thread whose slots are as
 * they were is not searched again. @identity tells it from other threads, and from itself before an
 * exec.
 */
__noinline int python_find_thread(struct python_walk *walk, __u64 identity)
{
	struct python_thread *known;
	__u64 digest = identity;

	if (!walk)
		return false;
	UNROLL_LOOP
	for (__u32 i = 0; i < 2 * PYTHON_SLOTS; i++)
		digest += walk->slots[i] * (2 * i + 0x10001);
	known = &walk->known[at_most(digest * 0x9e3779b97f4a7c15 >> 32 & (PYTHON_KNOWN_THREADS - 1),
				     PYTHON_KNOWN_THREADS - 1)];
	if (known->digest != digest) {
		walk->thread.digest = digest;
		walk->is_native = false;
		if (!python_search_slots(walk))
			return false;
		*known = walk->thread;
	}
	walk->is_native = !known->state;
	if (walk->is_native)
		return false;
	walk->thread = *known;
	walk->layout = python_layouts[at_most(known->layout, PYTHON_LAYOUTS - 1)];
	return !read_user(walk->state, PYTHON_STATE_READ, known->state) &&
	       python_word(walk->state, walk->layout.thread_id) == walk->self;
}
