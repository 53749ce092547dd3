/* Keeps what the kernel logs while a traced thread is in a call, as it does for a bad mount. */
#pragma once

#include "task_state.h"

#define LOGGING_THREADS 16
#define LOGGED_BYTES sizeof(((struct remark_facts *)0)->text)

/* The kernel logs with any lock held, so nothing may be allocated. Threads share these by id. */
static struct logged_text {
	__u64 thread, entry_ns;
	__u32 length;
	char text[2 * LOGGED_BYTES + 2];
} logged_texts[LOGGING_THREADS];

static __always_inline struct logged_text *logged_text_of(__u64 thread)
{
	return &logged_texts[at_most(thread % LOGGING_THREADS, LOGGING_THREADS - 1)];
}

SEC("raw_tp")
int kernel_logs(__u64 *context)
{
	const struct task_state *state =
		bpf_task_storage_get(&states, bpf_get_current_task_btf(), NULL, 0);
	__u64 thread = bpf_get_current_pid_tgid(), start, size;
	struct logged_text *logged = logged_text_of(thread);

	if (!state || state->target.role != TASK_MEMBER || state->phase != PHASE_INSIDE)
		return 0;
	start = logged->thread == thread && logged->entry_ns == state->entry_ns ? logged->length :
										  0;
	if (start >= LOGGED_BYTES)
		return 0;
	if (start) {
		logged->text[start++] = ';';
		logged->text[start++] = ' ';
	}
	size = at_most(context[1], LOGGED_BYTES);
	bpf_probe_read_kernel(logged->text + start, size, (void *)context[0]);
	logged->length = start + size;
	logged->thread = thread;
	logged->entry_ns = state->entry_ns;
	return 0;
}

/* NULL unless the current thread's call that began at @entry_ns has logged something. */
static __always_inline const struct logged_text *logged_since(__u64 entry_ns)
{
	__u64 thread = bpf_get_current_pid_tgid();
	const struct logged_text *logged = logged_text_of(thread);

	return logged->thread == thread && logged->entry_ns == entry_ns ? logged : NULL;
}
