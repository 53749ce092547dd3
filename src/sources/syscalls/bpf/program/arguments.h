/* Copies what a call's arguments point to. late_read.c does the same from outside. */
#pragma once

#include "pointed_memory.h"

/* The length with the terminator, or an error. Older kernels return 0 for an empty string. */
static __always_inline long read_string(void *text, __u32 size, __u64 address)
{
	return bpf_probe_read_user_str(text, size, (void *)address) ?: 1;
}

/* Returns the first byte, or -1. */
__noinline int add_string(struct record_builder *builder, __u32 argument, __u64 address)
{
	unsigned char *text;
	long length;

	if (!builder || !address)
		return -1;
	item_begin(builder, ITEM_MEMORY, argument);
	text = buffer_end(&builder->out);
	length = read_string(text, STRING_BYTES + 1, address);
	if (length <= 0) {
		/* It runs into memory that is not there. What came before is worth showing. */
		item_end(builder, copy_memory(builder, address, STRING_BYTES) ?: ITEM_CUT);
		return -1;
	}
	builder->out.used += length - 1;
	item_end(builder, length > STRING_BYTES ? ITEM_CUT : 0);
	return text[0];
}

/* Returns 0 after the last word. */
__noinline int add_argv_word(struct record_builder *builder)
{
	__u64 address = 0;
	long length;
	int size;

	if (!builder)
		return 0;
	size = builder->head.flags & RECORD_COMPAT ? 4 : 8;
	length = bpf_probe_read_user(&address, size, (void *)builder->out.from);
	if (!length && !address)
		return 0;
	length = read_string(buffer_end(&builder->out), STRING_BYTES, address);
	if (length <= 0) {
		open_item(builder)->flags = ITEM_UNREADABLE;
		return 0;
	}
	builder->out.used += length;
	builder->out.from += size;
	return length < STRING_BYTES || !(open_item(builder)->flags = ITEM_CUT);
}

__noinline int add_argv(struct record_builder *builder, __u32 argument, __u64 address)
{
	if (!builder || !address)
		return 0;
	builder->out.from = address;
	item_begin(builder, ITEM_MEMORY, argument);
	for (int i = 0; i < ARGV_WORDS && builder->out.used - builder->item < ARGV_BYTES; i++) {
		if (!add_argv_word(builder)) {
			item_end(builder, 0);
			return 0;
		}
	}
	item_end(builder, ITEM_CUT);
	return 0;
}

/* @succeeded says whether the call has filled in its outputs. */
__noinline int add_planned_argument(struct record_builder *builder, const struct call_plan *plan,
				    __u32 index, int succeeded)
{
	__u64 position = at_most(index, CALL_ARGUMENTS - 1), value;
	const struct capture *capture;
	int first;

	if (!builder || !plan)
		return 0;
	capture = &plan->captures[position];
	if (!capture->kind)
		return 0;
	if (capture->kind == CAPTURE_BY_RULE) {
		/* A success that is no row needs no outputs. */
		builder->copy.succeeded = succeeded && builder->head.kind != RECORD_FOUND;
		builder->copy.string_size = rules.string_size;
		if (capture->flags & CAPTURE_OF_SOCKET && rules.string_size < NETLINK_BYTES &&
		    builder->head.kind != RECORD_ENTRY && is_on_netlink(builder))
			builder->copy.string_size = NETLINK_BYTES;
		return add_pointed_memory(builder, index, capture->rule);
	}
	if (builder->out.used > ARGUMENTS_LIMIT - ARGV_BYTES - STRING_BYTES)
		return 0;
	value = builder->head.args[position];
	if (capture->kind == CAPTURE_ARGV)
		return add_argv(builder, index, value);
	/* After close(), the number may be another file's. */
	if (capture->kind == CAPTURE_FD && builder->head.flags & RECORD_HAS_ENTRY)
		return 0;
	if (capture->kind == CAPTURE_FD || capture->kind == CAPTURE_DIRFD)
		return (int)value < 0 ? 0 : add_descriptor(builder, index, (int)value);
	first = add_string(builder, index, value);
	if (capture->kind != CAPTURE_PATH || first < 0 || first == '/')
		return 0;
	position = at_most(position - 1, CALL_ARGUMENTS - 1);
	if (!index || plan->captures[position].kind != CAPTURE_DIRFD ||
	    (int)builder->head.args[position] == AT_FDCWD)
		add_working_directory(builder);
	return 0;
}

/* After an exec the arguments are gone, but the new stack holds the program's path. */
static __always_inline void add_executed_path(struct record_builder *builder,
					      const struct call_plan *plan)
{
	add_string(builder, plan->captures[0].kind == CAPTURE_DIRFD,
		   bpf_get_current_task_btf()->mm->env_end);
	open_item(builder)->flags |= ITEM_EXECUTED;
}
