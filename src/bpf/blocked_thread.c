#include <ttop/base/file.h>
#include <ttop/bpf/blocked_thread.h>
#include <ttop/callchain/user_stack.h>
#include <ttop/kernel/proc.h>

#include "blocked_python.h"

#define STACK_BYTES (64 * KIB)

bool blocked_call_read(struct blocked_call *call, pid_t tid)
{
	struct buffer file = { 0 };
	char *at;

	*call = (struct blocked_call){ 0 };
	/* The number, the arguments if it is in a call, and the two pointers; or "running". */
	if (!file_read(&file, KIB, "/proc/%d/task/%d/syscall", tid, tid)) {
		call->number = (int)strtol(file.data, &at, 10);
		for (size_t i = 0; i < ARRAY_SIZE(call->args) && call->number >= 0; i++)
			call->args[i] = strtoull(at, &at, 16);
		call->sp = strtoull(at, &at, 16);
		call->ip = strtoull(at, &at, 16);
	}
	buffer_free(&file);
	return call->sp;
}

/* In a 32-bit process's auxiliary vector, the first value lies in the first eight bytes. */
bool blocked_thread_is_compat(pid_t tid)
{
	struct buffer file = { 0 };
	uint32_t words[2] = { 0 };

	if (!file_read(&file, 4 * KIB, "/proc/%d/auxv", tid) && file.length >= sizeof(words))
		memcpy(words, file.data, sizeof(words));
	buffer_free(&file);
	return words[1];
}

void *blocked_stack_read(struct user_stack *stack, struct register_reader *reader, pid_t tid,
			 const struct blocked_call *call, bool is_compat)
{
	struct interrupted_stack *interrupted = &stack->interrupted;
	enum abi abi = is_compat ? ABI_COMPAT : ABI_NATIVE;
	char *bytes = xmalloc(3 * STACK_BYTES), *python = bytes + 2 * STACK_BYTES;
	struct thread_anchors anchors;

	*stack = (struct user_stack){ .registers.abi = abi, .bytes = bytes };
	stack->registers.value[register_roles(abi)->sp] = call->sp;
	stack->registers.value[register_roles(abi)->ip] = call->ip;
	if (register_reader_complete(reader, tid, &stack->registers, &anchors))
		stack->python = (struct python_stack){
			python, blocked_python_read(tid, &anchors, python, STACK_BYTES), true
		};
	stack->size = proc_read_memory(tid, call->sp, bytes, STACK_BYTES);
	stack->full = stack->size == STACK_BYTES;
	interrupted->sp = user_stack_find_interrupted(stack);
	if (interrupted->sp) {
		interrupted->bytes = bytes + STACK_BYTES;
		interrupted->size =
			proc_read_memory(tid, interrupted->sp, bytes + STACK_BYTES, STACK_BYTES);
		interrupted->full = interrupted->size == STACK_BYTES;
	}
	return bytes;
}
