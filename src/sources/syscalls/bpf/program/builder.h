/* Puts a record together, item by item. */
#pragma once

#include "src/bpf/program/buffer.h"
#include "src/sources/syscalls/record.h"

/* A perf record's size has 16 bits, and the kernel does not check. */
#define RECORD_LIMIT 65400
/* Arguments stop here, which leaves room for the task's description and the registers. */
#define ARGUMENTS_LIMIT 49152

/* The head of a record that a hook wants sent. */
struct pending_record {
	struct record head;
	__u32 error;
	bool present;
};

/* How far the words of an exec have been measured. */
struct exec_measure {
	struct exec_facts facts;
	__u64 list,
		environment; /* the address of the next word's pointer, and of the second list */
	__u32 index, length;
	bool in_environment;
};

/* Offsets are into the record. */
struct link_scan {
	__u64 address; /* of the element in the program's memory */
	__u32 element, end;
	__u32 rule, link;
	__u32 next, region; /* the region to scan after this one, and the one being added */
};

struct case_search {
	__u32 low, high, rule;
};

/* The state of pointed_memory.h. */
struct memory_copy {
	__u64 from;
	__s64 size;
	__u32 left, limit, flags, word, string_size;
	bool succeeded;
	struct link_scan scan;
	struct case_search search;
};

struct record_builder {
	union {
		struct record head;
		struct record_buffer out;
	};
	struct pending_record
		pending[2]; /* a getsockopt() and the connect whose failure it fetched */
	__u32 item;	    /* where the open item begins */
	__u32 outer_item;   /* where the item that holds it begins */
	struct exec_measure exec;
	struct memory_copy copy;
	struct dentry *dentry;
	struct vfsmount *mount;
	struct file *file; /* in place of the descriptor, for a record that is no syscall's */
	__u32 note_size;
	union note note;
};

static __always_inline struct item *open_item(struct record_builder *builder)
{
	return buffer_at(&builder->out, &builder->item);
}

static __always_inline void item_begin(struct record_builder *builder, __u8 kind, __u8 argument)
{
	builder->item = builder->out.used;
	*open_item(builder) = (struct item){ .kind = kind, .argument = argument };
	builder->out.used += sizeof(struct item);
}

static __always_inline void item_end(struct record_builder *builder, __u16 flags)
{
	struct item *item = open_item(builder);

	item->length = builder->out.used - builder->item - sizeof(*item);
	item->flags |= flags;
	builder->out.used = (builder->out.used + 7) & ~7;
}

__noinline int add_memory(struct record_builder *builder, __u32 kind_and_argument, __u64 address,
			  __u64 size, __u64 limit)
{
	__u64 copied = at_most(size < limit ? size : limit, PAGE_BYTES);

	if (!builder || !address)
		return 0;
	item_begin(builder, kind_and_argument >> 8, kind_and_argument);
	if (bpf_probe_read_user(buffer_end(&builder->out), copied, (void *)address)) {
		item_end(builder, ITEM_UNREADABLE);
		return 0;
	}
	builder->out.used += copied;
	item_end(builder, copied < size ? ITEM_CUT : 0);
	return 0;
}

#define ITEM_OF(kind, argument) ((kind) << 8 | (argument))
