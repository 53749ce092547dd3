/* The probe source's state. The control thread owns it, except where it says otherwise. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/engine/for_sources.h>
#include <ttop/engine/ftrace_channel.h>
#include <ttop/engine/perf_channel.h>

#include "install.h"
#include "layout.h"

#define TIMED_DURATION_SLOT 0

/* One of a probe's events, and the way by which its records come. */
struct tap {
	struct probe *probe;
	const struct planned_event *event;
	struct layout layout;
	struct perf_watch *watch; /* NULL if it is off, or comes through the instance */
	uint64_t records;	  /* capture lock */
};

struct probe {
	struct probe_source *owner;
	struct probe_plan *plan;
	char *key, *label;
	struct undo installed, enabled;
	struct tap *taps; /* one for each of the plan's events */
	const struct event_type *type;
	size_t slot_count;
	enum probe_state state;
	bool armed, told_replaced;
	struct probe_plan *kept; /* its twin that outlives the run */

	/* With the capture lock. */
	uint64_t hits, unreturned;
	struct map open_calls; /* of a timed function, by thread */

	/* From one survey to the next. */
	uint64_t misses, firings, records, surveyed_hits;
	double rate, cost_percent;
	uint64_t window_start_ns, window_cost_ns;
	uint64_t dropped_starts, join_due_ns;
};

struct probe_source {
	struct source source;
	const struct probes_config *config;
	struct tracing *tracing; /* NULL until it is needed */
	struct resolver resolver;
	VECTOR(struct probe *) probes; /* changed with the capture lock; bases come first */
	unsigned int made;	       /* numbers the probes' groups */
	bool configured, running;
	atomic_bool diverts_returns; /* a timed function has had the kernel's return probe */

	struct perf_channel *perf;
	struct ftrace_instance *instance;
	struct ftrace_channel *pipes;		 /* changed with the capture lock */
	struct map instance_taps;		 /* by event id; capture lock */
	struct buffer repaired_stack;		 /* capture lock */
	VECTOR(struct diverted_return) diverted; /* capture lock */

	struct listing listing; /* as of the last survey */
	uint64_t surveyed_ns;
	struct error lacking[PROBE_KIND_COUNT];
	char *census_binary; /* the last one whose processes were counted */
	size_t census;

	/* Any thread. */
	pthread_mutex_t mutex;
	struct probe_overview *overview;
	atomic_bool survey_posted;
	_Atomic uint64_t survey_due_ns;
};

static inline struct probe_source *probe_source_of(struct source *source)
{
	return container_of(source, struct probe_source, source);
}

/* collection.c: the probes of this run. */

/* Opens tracefs on first use, and removes what dead runs left there. */
int probes_prepare(struct probe_source *probes, struct error *err);
struct probe *probes_find(const struct probe_source *probes, const char *key);
/* For a probe of this run, or for one @to_keep. Release it even if this fails. */
int probes_planner(struct probe_source *probes, bool to_keep, struct planner *out,
		   struct error *err);
void planner_release(struct planner *planner);
/* Makes the probe, and arms it if the source runs. It takes the place of @replaced, if any. */
struct probe *probes_add(struct probe_source *probes, const char *text, struct probe *replaced,
			 struct probe_failure *failure);
int probes_remove(struct probe_source *probes, struct probe *probe, struct error *err);
int probe_keep(struct probe *probe, bool keep, struct probe_failure *failure);
bool probe_is_built_on(const struct probe *probe, const struct probe *base);
void probe_free(struct probe *probe);

/* arming.c */

int probe_arm(struct probe *probe, struct probe_failure *failure);
void probe_disarm(struct probe *probe);
void probes_close_channels(struct probe_source *probes);

/* hits.c: with the capture lock. */

void probes_on_sample(void *context, void *tap, const struct perf_sample *sample);
void probes_on_record(void *context, const struct ftrace_record *record);
void probe_forget_calls(struct probe *probe);
void probe_forget_thread(struct probe *probe, pid_t tid);

/* join_table.c */

/* Marks a gap for the starts that a synthetic event has had no room for since the last call. */
void probe_report_dropped_starts(struct probe *probe);

/* survey.c */

/* Counts, enforces the budget and publishes an overview. */
void probes_survey(struct probe_source *probes);
/* Any thread: has the control thread do that, if it is time. */
void probes_survey_soon(struct probe_source *probes);
/* Whom a probe would affect. The caller frees it. */
char *probes_audience(struct probe_source *probes, const struct probe_plan *plan);
