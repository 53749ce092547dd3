/* Who waits for whom among some threads, and which of them are in a deadlock. It reads nothing. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/explain/waits.h>

struct waiter {
	pid_t pid, tid;
	char comm[COMM_SIZE];
	const char *condition; /* "is running", "is stopped"; NULL if @wait tells what it does */
	bool is_running;
	const char *call;
	struct wait wait;

	/* Set by waiters_link(). */
	struct waiter *holder; /* the most telling thread of those that can end the wait */
	bool is_stuck;	       /* all of those wait as well, and so on without end */
	bool is_in_cycle;
	bool is_endless; /* every thread of its process waits to be woken by another */
};

/* It borrows the waiters. A zeroed one is empty. */
struct waiters {
	VECTOR_FIELDS(struct waiter *);
	struct map by_tid, processes;
};

/* Returns how many threads of its process there are now. */
size_t waiters_add(struct waiters *waiters, struct waiter *waiter);
/* Says that all threads of @pid have been added. Nothing is proved about any other process. */
void waiters_complete(struct waiters *waiters, pid_t pid);
bool waiters_are_complete(const struct waiters *waiters, pid_t pid);
void waiters_link(struct waiters *waiters);
void waiters_free(struct waiters *waiters);

static inline bool waiter_is_deadlocked(const struct waiter *waiter)
{
	return waiter->is_stuck && waiter->is_in_cycle;
}

/* These texts are not escaped. */

/* "waits for mutex cache_lock", "is running". */
void waiter_format_activity(struct buffer *out, const struct waiter *waiter);
/* "held by app (thread 12), which sleeps". Adds nothing without a holder. */
void waiter_format_chain(struct buffer *out, const struct waiter *waiter);
