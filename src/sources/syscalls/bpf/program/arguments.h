/* Copies what a call's arguments point to. late_read.c does the same from outside. */
#pragma once

#include "files.h"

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
		item_end(builder, ITEM_UNREADABLE);
		return -1;
	}
	builder->out.used += length - 1;
	item_end(builder, length > STRING_BYTES ? ITEM_CUT : 0);
	return text[0];
}

/* Word @index of a structure; 0 if it cannot be read. */
static __always_inline __u64 user_word(const struct record_builder *builder, __u64 address,
				       __u32 index)
{
	__u64 word = 0;

	if (builder->head.flags & RECORD_COMPAT)
		bpf_probe_read_user(&word, 4, (void *)address + 4 * index);
	else
		bpf_probe_read_user(&word, 8, (void *)address + 8 * index);
	return word;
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

__noinline int add_first_buffer(struct record_builder *builder, __u32 argument, __u64 vector,
				__u64 count)
{
	if (!builder || !count)
		return 0;
	return add_memory(builder, ITEM_OF(ITEM_PAYLOAD, argument), user_word(builder, vector, 0),
			  user_word(builder, vector, 1), DATA_BYTES);
}

/* @from_cwd says whether a relative path would start at the working directory. */
static __always_inline int add_argument(struct record_builder *builder, __u32 index, __u32 kind,
					__u32 limit, int from_cwd)
{
	__u64 position = at_most(index, CALL_ARGUMENTS - 1), value, next, size = limit;
	int first;

	if (builder->out.used > ARGUMENTS_LIMIT - ARGV_BYTES - STRING_BYTES)
		return 0;
	value = builder->head.args[position];
	next = *(builder->head.args + position + 1);
	if (!capture_applies(kind, builder->head.args))
		return 0;
	switch (kind) {
	case CAPTURE_PRCTL_NAME:
	case CAPTURE_STRING:
	case CAPTURE_PATH:
		first = add_string(builder, index, value);
		if (kind == CAPTURE_PATH && from_cwd && first >= 0 && first != '/')
			add_working_directory(builder);
		return 0;
	case CAPTURE_FD:
	case CAPTURE_DIRFD:
		return (int)value < 0 ? 0 : add_descriptor(builder, index, (int)value);
	case CAPTURE_ARGV:
		return add_argv(builder, index, value);
	case CAPTURE_IOVEC:
		return add_first_buffer(builder, index, value, next);
	case CAPTURE_MSGHDR:
		add_first_buffer(builder, index, user_word(builder, value, 2),
				 user_word(builder, value, 3));
		size = (__u32)user_word(builder, value, 1);
		value = user_word(builder, value, 0);
		break;
	case CAPTURE_SIZED:
		size = (__u32)next;
		break;
	case CAPTURE_SIZE_POINTED:
		size = 0;
		bpf_probe_read_user(&size, 4, (void *)next);
		break;
	case CAPTURE_SIZE_RETURNED:
		size = (__u64)builder->head.result < next ? builder->head.result : next;
		break;
	case CAPTURE_POLLFDS:
		size = (__u64)(__u32)next * 8;
		break;
	}
	return add_memory(builder, ITEM_OF(ITEM_MEMORY, index), value, size, limit);
}

/* @succeeded says whether the call has filled in its outputs. */
__noinline int add_planned_argument(struct record_builder *builder, const struct call_plan *plan,
				    __u32 index, int succeeded)
{
	__u64 position = at_most(index, CALL_ARGUMENTS - 1);
	const struct capture *capture;
	int from_cwd = 1;

	if (!builder || !plan)
		return 0;
	capture = &plan->captures[position];
	if (!capture->kind || (capture->on_success && !succeeded))
		return 0;
	/* After close(), the number may be another file's. */
	if (capture->kind == CAPTURE_FD && builder->head.flags & RECORD_HAS_ENTRY)
		return 0;
	position = at_most(position - 1, CALL_ARGUMENTS - 1);
	if (index && plan->captures[position].kind == CAPTURE_DIRFD)
		from_cwd = (int)builder->head.args[position] == AT_FDCWD;
	return add_argument(builder, index, capture->kind, capture->size, from_cwd);
}

/* After an exec the arguments are gone, but the new stack holds the program's path. */
static __always_inline void add_executed_path(struct record_builder *builder,
					      const struct call_plan *plan)
{
	add_string(builder, plan->captures[0].kind == CAPTURE_DIRFD,
		   bpf_get_current_task_btf()->mm->env_end);
}
