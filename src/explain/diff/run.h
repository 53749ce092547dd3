/* One run, reduced to facts: what happened, how often, and an example of each. */
#pragma once

#include <ttop/event/source_class.h>
#include <ttop/explain/diff.h>
#include <ttop/explain/findings.h>

#define MAX_FACTS 250000

enum topic {
	TOPIC_FAILURE,
	TOPIC_FILE, /* a call on a path that worked */
	TOPIC_PEER, /* an address that was connected, sent or bound to */
	TOPIC_EXIT,
	TOPIC_ACTIVITY, /* any event, by its callchain */
};

enum fact_flag {
	FACT_RELATIVE = 1 << 0,
	FACT_OPENED = 1 << 1,
	FACT_WRITTEN = 1 << 2,
	FACT_CREATED = 1 << 3, /* under a name that had to be free */
	FACT_EXECUTED = 1 << 4,
	FACT_RESOLVED = 1 << 5,	  /* a miss, after which the search found the name elsewhere */
	FACT_BLAMED = 1 << 6,	  /* a finding rests on it */
	FACT_UNRETURNED = 1 << 7, /* a call that still went on at the end */
};

struct fact {
	enum topic topic;
	enum side side;
	unsigned int flags;
	const char *call;	 /* its family */
	const char *outcome;	 /* an errno, an exit's status or signal, or "" */
	char *program, *subject; /* outside bytes; "" for none */
	uint64_t count, ns;
	struct event *example; /* the first; of an activity, the longest */
	uint64_t example_ns;
	struct fact *earlier_try; /* while its search goes on */
	/* Set by runs_align(): equal in both runs for the same thing. */
	uint64_t program_key, subject_key;
	char *place; /* the subject as the good run would have written it */
	char texts[];
};

/* A zeroed one is empty. */
struct run {
	struct diff_run about;
	VECTOR(struct fact *) facts; /* in the order of their first events */
	struct map ids;		     /* of processes and threads; the values mean nothing */
	struct map own_ports;	     /* on which the run itself listened */
	char *first_program;	     /* the path of the first one, or NULL */
	bool listens_on_unknown_port;
	bool has_successes, has_clean_exits;
	uint64_t first_ns, last_ns;
	struct totals totals;
	uint64_t left_out; /* events beyond MAX_FACTS */

	/* Until run_end(). */
	struct map by_key, searches, blocked, crashes;
	VECTOR(const char *) families; /* by the id of a type */
	struct findings *findings;
	struct buffer program, subject, outcome;
};

void run_add(struct run *run, enum side side, const struct event *event);
void run_end(struct run *run, enum side side);
void run_free(struct run *run);

static inline uint64_t run_span_ns(const struct run *run)
{
	return run->last_ns - run->first_ns;
}

static inline bool counts_cpu_time(const struct event *event)
{
	return event_is_kind(event, "counter") && strstr(event->type->name ?: "", "-clock");
}

struct diff {
	struct run runs[SIDE_COUNT];
	struct change_list changes;
};
