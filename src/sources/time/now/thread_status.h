/* What /proc says of one thread's state. */
#pragma once

#include <ttop/bpf/blocked_thread.h>
#include <ttop/explain/wait_chains.h>

#include "src/sources/time/thread_state.h"

#define OBSERVED_KERNEL_FRAMES 64

struct observed_thread {
	struct waiter waiter;
	enum thread_state state;
	bool is_traced, is_kernel, is_compat, has_call;
	struct blocked_call call;
	size_t process_threads;
	bool is_awaited; /* it is the holder of another thread */
	uint64_t read_ns;
	uint64_t switched_ns; /* the source sets it, from time_waiting_since() */
	uint64_t switches;    /* with the state, it tells one sleep from the next */
	uint64_t cpu_ns, delay_ns, throttled_us;

	/* Of its present state. */
	uint64_t first_seen_ns, described_ns;
	bool is_from_first_look, has_given_stack;

	/* Only in the look that has read the stack. */
	bool has_stack;
	struct user_stack stack;
	struct buffer stack_memory;
	uint64_t kernel[OBSERVED_KERNEL_FRAMES];
	size_t kernel_depth;
};

static inline struct observed_thread *observed_of(struct waiter *waiter)
{
	return container_of(waiter, struct observed_thread, waiter);
}

/* Sets the state, the call and the counts. False if the thread has ended. @earlier may be NULL. */
bool thread_status_read(struct observed_thread *thread, pid_t tid,
			const struct observed_thread *earlier);
/* Whether the thread has not run since then. */
bool thread_status_holds(const struct observed_thread *thread);
