/* Sends what a process writes soon after a failure, or to standard error: it may complain. */
#pragma once

#include "deaths.h"

#define MESSAGE_BYTES 1024
#define MESSAGE_PIECES 4
#define MESSAGE_WINDOW_NS 2000000000
/* A traceback takes dozens of writes, and one for each caret under a line. A log line takes one. */
#define MESSAGE_BUDGET 512
#define COST_OF_CHARACTER 1
#define COST_OF_OUTPUT 8
#define COST_OF_OTHER_FILES 64

struct message_budget {
	__u64 since_ns;
	__s32 left;
};

/* Kept with the main thread, since many programs log a failure from another thread. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct message_budget);
} message_budgets SEC(".maps");

static __always_inline struct message_budget *message_budget_of_current(__u64 flags)
{
	return bpf_task_storage_get(&message_budgets, bpf_get_current_task_btf()->group_leader,
				    NULL, flags);
}

__noinline int expect_messages(void)
{
	struct message_budget *budget = message_budget_of_current(BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (budget)
		*budget = (struct message_budget){ bpf_ktime_get_ns(), MESSAGE_BUDGET };
	return 0;
}

static __always_inline bool is_message_call(int number)
{
	return number == native_calls.write || number == native_calls.writev ||
	       number == native_calls.sendto;
}

static __always_inline bool begins_as_text(__u64 address, __u64 size)
{
	const __u32 spacing_and_escape = 1 << '\t' | 1 << '\n' | 1 << '\r' | 1 << 27;
	__u8 start[4] = { ' ', ' ', ' ', ' ' };

	bpf_probe_read_user(start, at_most(size, sizeof(start)), (void *)address);
	for (__u32 i = 0; i < sizeof(start); i++)
		if (start[i] < ' ' && !(spacing_and_escape >> start[i] & 1))
			return false;
	return true;
}

/* Completes the head of a call that is_message_call() accepts. Returns whether to send it. */
__noinline int take_message(struct record *head)
{
	struct message_budget *budget;
	bool is_error_output;

	if (!want_causes || !head)
		return false;
	call_arguments(registers_of(bpf_get_current_task_btf()), false, head->args);
	is_error_output = (int)head->args[0] == 2;
	budget = message_budget_of_current(is_error_output ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
	if (!budget || (budget->left <= 0 && !is_error_output))
		return false;
	if (bpf_ktime_get_ns() - budget->since_ns > MESSAGE_WINDOW_NS)
		*budget = (struct message_budget){ bpf_ktime_get_ns(),
						   is_error_output ? MESSAGE_BUDGET : 0 };
	if (budget->left <= 0)
		return false;
	if ((__u32)head->args[0] > 2)
		budget->left -= COST_OF_OTHER_FILES;
	else
		budget->left -=
			is_error_output && head->result == 1 ? COST_OF_CHARACTER : COST_OF_OUTPUT;
	return head->number == native_calls.writev || begins_as_text(head->args[1], head->result);
}

__noinline int add_message_buffer(struct record_builder *builder, __u32 piece, __u64 vector)
{
	__u64 buffer[2] = {};

	bpf_probe_read_user(buffer, sizeof(buffer), (void *)vector);
	return add_memory(builder, ITEM_OF(ITEM_MEMORY, piece), buffer[0], buffer[1],
			  MESSAGE_BYTES / 2);
}

/* Of a long one, the start and the end: a traceback has its error in one of these. */
__noinline int add_message(struct record_builder *builder)
{
	const __u64 half = MESSAGE_BYTES / 2;
	__u64 address, size;

	if (!want_causes || !builder)
		return 0;
	address = builder->head.args[1];
	size = builder->head.result;
	add_descriptor(builder, 0, (int)builder->head.args[0]);
	if (builder->head.number == native_calls.writev) {
		for (__u32 i = 0; i < MESSAGE_PIECES && i < builder->head.args[2]; i++)
			add_message_buffer(builder, i, address + 16 * i);
		return 0;
	}
	add_memory(builder, ITEM_OF(ITEM_MEMORY, 0), address, size,
		   size > MESSAGE_BYTES ? half : MESSAGE_BYTES);
	if (size > MESSAGE_BYTES)
		add_memory(builder, ITEM_OF(ITEM_MEMORY, 1), address + size - half, half, half);
	return 0;
}
