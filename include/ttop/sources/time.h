/* Where each thread's wall time goes: "wait" and "sample" events, whose durations add up to it. */
#pragma once

#include <ttop/base/units.h>
#include <ttop/event/source_class.h>

#define TIME_DEFAULT_FREQUENCY 99
#define TIME_DEFAULT_SHORTEST_NS NS_PER_MS

/* A zeroed one, or none, stands for both halves with the defaults. */
struct time_config {
	bool waits_only, on_cpu_only;
	bool has_shortest;
	uint64_t shortest_ns; /* shorter waits are summed */
	bool omits_sums;      /* and the sums are dropped */
	unsigned int frequency;
	enum {
		TIME_ENGINE_BEST,
		TIME_ENGINE_BPF,
		TIME_ENGINE_PERF,
	} engine;
};

extern const struct source_class time_source_class;

/* An event's time is the end of what it stands for. A sample has only the first three values. */
enum time_slot {
	TIME_DURATION,
	TIME_STATE, /* running, sleeping, uninterruptible, runnable, throttled, stopped or frozen */
	TIME_ON,
	WAIT_CALL,
	WAIT_COUNT, /* only for a sum of short waits, whose other values are those of the last */
	WAIT_ONGOING,
	WAIT_AT_LEAST, /* it began before the trace did */
	WAIT_HOLDER_PID,
	WAIT_HOLDER_TID,
	WAIT_HOLDER_COMM,
	WAIT_WAKER_PID,
	WAIT_WAKER_TID,
	WAIT_WAKER_COMM,
	WAIT_ARGUMENTS, /* six of them */
	WAIT_OBJECT = WAIT_ARGUMENTS + 6,
	WAIT_IDLE,    /* it waits for work */
	WAIT_STALLED, /* for how long it has needed what it waits for; absent if it may not */
	WAIT_SET,
	/* The rest only for an ongoing wait. The truth values are absent if they are false. */
	WAIT_ACTIVITY, /* "waits to read pipe:[4711]" */
	WAIT_CHAIN,    /* "written by make (pid 7), which sleeps" */
	WAIT_REMARK,
	WAIT_DEADLOCK,
	WAIT_ENDLESS, /* every thread of the process waits to be woken by another */
	WAIT_UNTRACED,
	WAIT_INTERIM,
	WAIT_SIGNALLED, /* only for a finished wait that a signal ended */
	WAIT_SLOTS,
};

/* A sample from a perf.data file also has these, and may lack its duration. */
enum {
	SAMPLE_EVENT = WAIT_ARGUMENTS,
	SAMPLE_PERIOD,
	SAMPLE_ADDRESS,
};

/*
 * A quiet "look" event follows the threads as they were at one moment. Each of those is a quiet and
 * ongoing "wait", even if it runs.
 */
enum look_slot {
	LOOK_THREADS,
	LOOK_LEFT_OUT,
	LOOK_IS_LAST,
};

static inline bool time_is_sample(const struct event *event)
{
	return !strcmp(event->type->kind, "sample");
}

/* "futex on 0x55d0c8 (sleeping)": what a wait or sample is, without its duration. Escaped. */
void time_format_activity(struct buffer *out, const struct event *event);
/* "worker/812" for the task in the three slots from @pid_slot. False if there is none. */
bool time_format_task(struct buffer *out, const struct event *event, enum time_slot pid_slot);
