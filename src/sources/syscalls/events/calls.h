/* Makes events of records. In capture. */
#pragma once

#include "src/sources/syscalls/state.h"

struct record_origin {
	struct thread *thread; /* one that the source wants */
	uint64_t time_ns;
	int cpu;
	const struct user_stack *stack; /* NULL for none */
};

const struct event_type *events_call_type(struct syscalls *syscalls, struct syscall *call);
void events_handle(struct syscalls *syscalls, const struct record_origin *where,
		   struct record_items *items);
/* These two drop the entries of calls that have not returned. */
void events_forget_thread(struct syscalls *syscalls, pid_t tid);
void events_forget_all(struct syscalls *syscalls);
