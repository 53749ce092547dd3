/* The time source's state, and what its parts call of each other. */
#pragma once

#include <ttop/engine/for_sources.h>
#include <ttop/explain/cause.h>
#include <ttop/sources/time.h>

#include "last_samples.h"
#include "src/sources/syscalls/catalog/catalog.h"
#include "thread_state.h"

/* One way of capturing. Its hooks run on the control thread. */
struct time_backend {
	void (*disable)(struct time_backend *backend);
	/* Emits the time that is not in an event yet, and frees the backend. */
	void (*close)(struct time_backend *backend);
	void (*check)(struct time_backend *backend); /* optional */
	uint64_t (*waiting_since)(struct time_backend *backend, pid_t tid);
	/* Optional, in capture. */
	void (*thread_changed)(struct time_backend *backend, enum thread_change change,
			       struct thread *thread, uint64_t time_ns);
};

struct time_source {
	struct source source;
	struct time_config config; /* with the defaults filled in */
	struct time_backend *backend;
	struct time_queue *queue;
	struct time_now *now;
	uint64_t start_ns;

	/* In capture, once the source has started. */
	struct catalog catalog;
	const struct event_type *sample_type;
	struct map wait_types; /* by name */
	struct last_samples last_samples;
	struct buffer text;
};

static inline struct time_source *time_of(struct source *source)
{
	return container_of(source, struct time_source, source);
}

static inline uint64_t time_period_ns(const struct time_source *time)
{
	return NS_PER_S / time->config.frequency;
}

/* Short waits are sent when their sum is between this and twice this. */
static inline uint64_t time_quantum_ns(const struct time_source *time)
{
	return MAX(time->config.shortest_ns, 5 * NS_PER_MS);
}

/* A descriptor as it was when the wait ended. */
struct wait_descriptor {
	int fd;
	const struct string *name; /* as syscalls show it; NULL if it was not open */
	uint64_t inode;		   /* of a pipe or socket, else 0 */
	struct socket_ends socket;
	mode_t mode;
	bool was_accepted; /* for TCP; else nothing is known */
};

/* A stretch of one thread's time, which makes one event. What is unknown is zero. */
struct span {
	struct thread *thread;
	const struct stack *stack;
	uint64_t end_ns, duration_ns;
	uint64_t count; /* of the short waits that it sums; 0 for a single wait */
	int cpu;
	enum thread_state state;
	bool is_older, is_ongoing, waits_for_disk, was_signalled;
	bool is_rest; /* what was left when its thread or the trace ended */

	bool knows_call; /* then NO_CALL means that the thread was in none */
	bool compat;
	int call;
	uint64_t args[CALL_ARGUMENTS];
	/* The call's own; the first of poll's or select's; the one that ended an epoll wait. */
	struct wait_descriptor descriptors[WAIT_DESCRIPTORS];
	size_t descriptor_count;

	pid_t waker_pid, waker_tid;
	char waker_comm[COMM_SIZE];
	bool has_kernel_waker; /* a kernel thread, which only passes on what others did */
};

/* Makes the fields known, so that filters can be checked before the first event. */
void time_add_types(struct time_source *time);
/* In capture. Whether the event is wanted; ask before unwinding. */
bool time_wants(struct time_source *time, const struct span *span);
void time_emit(struct time_source *time, const struct span *span);
/* Fills the zeroed @values, and returns the head. */
struct event time_make_event(struct time_source *time, const struct span *span,
			     struct value values[WAIT_SLOTS]);
struct value time_state_value(struct time_source *time, enum thread_state state);

/*
 * When @tid last left its CPU; 0 if it runs, or has not been seen since the start. On the control
 * thread, also after disable().
 */
static inline uint64_t time_waiting_since(struct time_source *time, pid_t tid)
{
	return time->backend->waiting_since(time->backend, tid);
}

/* With @unavailable set, BPF cannot be used at all. */
struct time_backend *time_bpf_open(struct time_source *time, bool *unavailable, struct error *err);
struct time_backend *time_perf_open(struct time_source *time, struct error *err);

void time_format_summary(struct buffer *out, const struct event *event);
