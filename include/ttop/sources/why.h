/* Why: the kernel function that first returned a failing call's errno. */
#pragma once

#include <ttop/event/source_class.h>

/* How long a watch from the screen waits for its failure to come again. */
#define WHY_PATIENCE_S 120
/* In "origin": functions ran here whose returns were not seen. */
#define WHY_GAP "..."

struct why;

/* Fails, naming what is missing, unless the returns of kernel functions can be watched here. */
int why_check_returns(struct error *err);

/* For the syscall source, which owns it and passes its own callbacks on. */

/* With @always it explains every failure, as --why asks; otherwise it costs nothing until asked. */
struct why *why_alloc(struct source *syscalls, bool always);
void why_free(struct why *why);
/* @calls are those that the source shows, or none for all. It takes them over. */
int why_start(struct why *why, struct name_list calls, struct error *err);
void why_stop(struct why *why);
void why_after_round(struct why *why);

/* Slots of the failing call's event, one after the other. Any may hold nothing. */
enum {
	WHY_ORIGIN,	 /* "origin": innermost first */
	WHY_RAN_THROUGH, /* "ran_through": where the kernel cannot show what functions return */
	WHY_LINES,	 /* "origin_lines": "FILE:LINE" or "" for each of the origin's names */
	WHY_EXACT, /* "origin_exact": the first line sets the errno; else starts its function */
	WHY_SLOT_COUNT,
};

/*
 * Call it while handling a failed call's exit record, just before source_emit(), with the same
 * arguments. It fills the WHY_SLOT_COUNT values at @out, which lie within @values.
 */
void why_explain(struct why *why, const struct event *head, const struct value *values,
		 size_t count, struct value *out);
/* The lines of batch text for those fields, if the event has them. */
void why_format_text(struct buffer *out, const struct event *event);
/* @line points at an item of the event's "origin_lines". */
void why_format_line(struct buffer *out, const struct event *event, const char *line);

/* For the screen; none of these blocks. */

enum why_phase {
	WHY_IDLE,
	WHY_PREPARING,
	WHY_LISTENING, /* waits for the failure to come again */
	WHY_ANSWERED,
	WHY_GAVE_UP,
};

static inline bool why_is_waiting(enum why_phase phase)
{
	return phase == WHY_PREPARING || phase == WHY_LISTENING;
}

struct why_status {
	enum why_phase phase;
	struct event *question,
		*answer;   /* the row, and the later call that was observed; or NULL */
	struct error note; /* why it gave up, or what the answer lacks; may be empty */
	uint64_t deadline_ns;
	unsigned int sightings; /* repeats of the failure that gave no answer yet */
	bool running;		/* system calls are being traced */
};

/* Watches for @failure to come again, in place of any earlier watch. */
void why_watch(struct why *why, const struct event *failure);
void why_cancel(struct why *why);
struct why_status why_status(struct why *why);
void why_status_free(struct why_status *status);
/* Whether two events have the same syscall, errno, and path or subject. */
bool why_same_failure(const struct event *a, const struct event *b);
