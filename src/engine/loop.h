/*
 * The capture thread: one epoll loop that drains all streams in the order of time.
 *
 * Rounds and the jobs of loop_call() exclude each other through the capture lock, which is private
 * to the loop and not recursive.
 */
#pragma once

#include <ttop/base/error.h>
#include <ttop/base/thread.h>

#define STREAM_EMPTY UINT64_MAX

/* Records in the order of time, such as one CPU's ring. Embed it in its owner. */
struct stream {
	int fd; /* wakes the loop when readable; -1 to be looked at by the timer only */
	/* The time of the next record, or STREAM_EMPTY. */
	uint64_t (*peek)(struct stream *stream);
	/* Handles the record that peek() saw, and moves past it. */
	void (*consume)(struct stream *stream);
	bool is_urgent; /* a waking record is handled in that round, not by the timer */
	bool can_wait;	/* after a silence, its next record may be handled half a second late */
	/* Optional: makes the next record wake the loop, which is about to sleep for longer. */
	void (*doze)(struct stream *stream);
};

struct loop_hooks {
	/* After each round, which has handled all records up to @handled_ns. */
	void (*after_round)(void *context, uint64_t handled_ns);
	void *context;
};

struct loop;

struct loop *loop_alloc(const struct loop_hooks *hooks, struct error *err);
/* Starts its thread. Until then, only loop_flush() runs rounds. */
void loop_start(struct loop *loop);
/* Ends its thread. */
void loop_stop(struct loop *loop);
void loop_free(struct loop *loop);

/* A barred thread that takes the lock ends ttop with an internal error. */
void loop_bar_thread(bool barred);

/* These wait for the lock, so neither a round's callbacks nor a job may call them. */

/* Runs @job between two rounds, on the calling thread. */
void loop_call(struct loop *loop, job_function *job, void *context);
void loop_add_stream(struct loop *loop, struct stream *stream);
void loop_remove_stream(struct loop *loop, struct stream *stream);
/* Handles every record up to now, on the calling thread. */
void loop_flush(struct loop *loop);

/* Starts a round soon. */
void loop_wake(struct loop *loop);
/* Keeps the loop from dozing around @time_ns. */
void loop_set_alarm(struct loop *loop, uint64_t time_ns);
/* Looks at the streams every millisecond for a while. Any thread may call it. */
void loop_hurry(struct loop *loop, uint64_t duration_ns);
