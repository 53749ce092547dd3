/* What output says about a run beside its events. Recordings carry it. */
#pragma once

#include <ttop/base/buffer.h>

enum clock_style {
	CLOCK_STYLE_DEFAULT, /* each output chooses */
	CLOCK_STYLE_WALL,
	CLOCK_STYLE_MONO,
	CLOCK_STYLE_RELATIVE,
};

struct trace_info {
	char version[32], host[72], kernel[72], machine[72];
	char target[256];	 /* escaped */
	char command_line[1024]; /* ttop's own, escaped */
	uint64_t start_ns, start_wall_ns;
	int32_t utc_offset_s;
	enum clock_style clock;
	bool callchains;
	bool explains;	/* --explain was given, to this run or to the recorded one */
	bool on_screen; /* of this run only: snapshots have causes even without --explain */
};

/* seen = delivered + filtered + lost */
struct totals {
	uint64_t delivered, filtered, lost;
	uint64_t without_stack;	    /* delivered, but the callchain was dropped under load */
	uint64_t without_mapping;   /* delivered, but the callchain ends at an unknown mapping */
	uint64_t lost_task_records; /* of forks, execs, mappings and exits; only in a run's sum */
};

static inline uint64_t totals_seen(const struct totals *totals)
{
	return totals->delivered + totals->filtered + totals->lost;
}

/* Describes this machine and this moment. */
void trace_info_init(struct trace_info *info);

/*
 * A time as --clock asks, or else in the style @fallback: "14:02:11.204118", seconds since boot, or
 * milliseconds since the start. Each style has a fixed least width.
 */
void trace_format_time(struct buffer *out, const struct trace_info *info, uint64_t time_ns,
		       enum clock_style fallback);
/* "2026-03-01 14:02:11 +0100" */
void trace_format_date(struct buffer *out, const struct trace_info *info, uint64_t time_ns);
