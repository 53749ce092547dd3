/*
 * A record in the making. Functions that are not static are verified once instead of at each call,
 * and all that changes lives in the draft, where the verifier does not follow it: both keep loading
 * quick. Such a function must test its pointer. Linux 6.1 allows calls eight deep.
 */
#pragma once

#include "../record.h"
#include "kernel.h"

/* A perf record's size has 16 bits, and the kernel does not check. */
#define RECORD_LIMIT 65400
#define OFFSET_MASK 0xffff
/* Arguments stop here, which leaves room for the task's description and the registers. */
#define ARGUMENTS_LIMIT 49152
#define PAGE_BYTES 4096

/* What a program has found worth a record. */
struct finding {
	struct record head;
	__u32 error;
	bool present;
};

struct draft {
	union {
		struct record head;
		__u8 bytes[OFFSET_MASK + 1 + 2 * PAGE_BYTES];
	};
	struct finding findings[2]; /* a getsockopt() can bring a connect along */
	__u32 used;
	__u32 item; /* where the open item begins */
	__u64 from, end;
	struct dentry *dentry;
	struct vfsmount *mount;
};

static __always_inline void *draft_at(struct draft *draft, const __u32 *offset)
{
	__u64 bounded = *(const volatile __u32 *)offset;

	barrier_var(bounded);
	return draft->bytes + (bounded & OFFSET_MASK);
}

static __always_inline void *draft_end(struct draft *draft)
{
	return draft_at(draft, &draft->used);
}

static __always_inline struct item *open_item(struct draft *draft)
{
	return draft_at(draft, &draft->item);
}

static __always_inline void item_begin(struct draft *draft, __u8 kind, __u8 argument)
{
	draft->item = draft->used;
	*open_item(draft) = (struct item){ .kind = kind, .argument = argument };
	draft->used += sizeof(struct item);
}

static __always_inline void item_end(struct draft *draft, __u16 flags)
{
	struct item *item = open_item(draft);

	item->length = draft->used - draft->item - sizeof(*item);
	item->flags |= flags;
	draft->used = (draft->used + 7) & ~7;
}

/* Bounds a size in a way that the verifier can follow. */
static __always_inline __u64 at_most(__u64 size, const __u64 limit)
{
	asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(size) : "i"(limit));
	return size;
}

__noinline int add_memory(struct draft *draft, __u32 kind_and_argument, __u64 address, __u64 size,
			  __u64 limit)
{
	__u64 copied = at_most(size < limit ? size : limit, PAGE_BYTES);

	if (!draft || !address)
		return 0;
	item_begin(draft, kind_and_argument >> 8, kind_and_argument);
	if (bpf_probe_read_user(draft_end(draft), copied, (void *)address)) {
		item_end(draft, ITEM_UNREADABLE);
		return 0;
	}
	draft->used += copied;
	item_end(draft, copied < size ? ITEM_CUT : 0);
	return 0;
}

#define ITEM_OF(kind, argument) ((kind) << 8 | (argument))
