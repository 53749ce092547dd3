/*
 * The capture thread: one epoll loop that drains all streams in the order of time.
 *
 * It holds the capture lock while it works. That lock guards the process model, the interning
 * caches, the writing side of the store, and whatever a source's callbacks touch. Another thread
 * may take it, but only briefly: no file or kernel work belongs inside.
 */
#pragma once

#include <ttop/base/error.h>

#define STREAM_EMPTY UINT64_MAX

/* Records in the order of time, such as one CPU's ring. Embed it in its owner. */
struct stream {
	int fd; /* wakes the loop when readable; -1 to be looked at by the timer only */
	/* The time of the next record, or STREAM_EMPTY. */
	uint64_t (*peek)(struct stream *stream);
	/* Handles the record that peek() saw, and moves past it. */
	void (*consume)(struct stream *stream);
};

struct loop_hooks {
	/* After each round, which has handled all records up to @handled_ns. */
	void (*after_round)(void *context, uint64_t handled_ns);
	void *context;
};

struct loop;

struct loop *loop_alloc(const struct loop_hooks *hooks, struct error *err);
void loop_free(struct loop *loop);

/* The capture lock. It is recursive. */
void loop_lock(struct loop *loop);
void loop_unlock(struct loop *loop);

/* These take the lock themselves. None may be called from a stream's callbacks. */
void loop_add_stream(struct loop *loop, struct stream *stream);
void loop_remove_stream(struct loop *loop, struct stream *stream);
/* Handles every record up to now, on the calling thread. */
void loop_flush(struct loop *loop);
/* Starts a round soon. */
void loop_wake(struct loop *loop);
