/* The call and the stack of a thread that sleeps, read from outside without waking it. */
#pragma once

#include <ttop/bpf/task_registers.h>
#include <ttop/callchain/unwind.h>

struct blocked_call {
	int number; /* -1 outside a call, as in a page fault */
	uint64_t args[6];
	uint64_t sp, ip;
};

/* False if the thread runs, is gone or is the kernel's, or if ttop may not look. */
bool blocked_call_read(struct blocked_call *call, pid_t tid);
/* Whether it runs a 32-bit program. */
bool blocked_thread_is_compat(pid_t tid);
/* Fills @stack. Returns the memory that it points into, for the caller to free. */
void *blocked_stack_read(struct user_stack *stack, struct register_reader *reader, pid_t tid,
			 const struct blocked_call *call, bool is_compat);
