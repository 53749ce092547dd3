/* The probe source's state. The control thread owns it, except where it says otherwise. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/engine/for_sources.h>
#include <ttop/engine/ftrace_channel.h>
#include <ttop/engine/perf_channel.h>

#include "late_names.h"
#include "src/sources/probes/sites/resolver.h"
#include "src/sources/probes/tracefs/install.h"
#include "src/sources/probes/tracefs/layout.h"

#define TIMED_DURATION_SLOT 0

/* One of a probe's events, and how its records are read. */
struct event_reader {
	struct probe *probe;
	const struct planned_event *event;
	struct layout layout;
	char *filter;			  /* as the kernel gets it; NULL for none */
	struct perf_watch *watch;	  /* NULL if it is off, or comes through the instance */
	_Atomic uint64_t python_since_ns; /* since when its hits get Python frames; else 0 */
	uint64_t records;		  /* in capture */
};

struct probe {
	struct probe_source *owner;
	struct probe_plan *plan;
	char *key, *label;
	struct undo installed, enabled;
	struct join *join; /* NULL unless ttop could pair its events; changed in capture */
	struct event_reader *readers; /* one for each of the plan's events */
	const struct event_type *type;
	size_t slot_count;
	enum probe_state state;
	bool armed, told_replaced;
	bool filters_returns; /* so most calls of a timed function are never seen to end */
	unsigned int glob;    /* the matches of one glob have the same number; else 0 */
	uint8_t overload_slot;
	struct probe_plan *kept; /* a copy that outlives the run */

	/* In capture. */
	uint64_t hits, unreturned, records_without_stack;
	struct map open_calls; /* of a timed function, by thread */

	/* From one measurement to the next. */
	uint64_t misses, firings, records, stacks, measured_hits;
	double rate, cost_percent;
	uint64_t window_start_ns, window_cost_ns, recent_cost_ns;
	uint64_t dropped_starts, join_due_ns;
};

struct probe_source {
	struct source source;
	const struct probes_config *config;
	struct tracing *tracing; /* NULL until it is needed */
	struct resolver resolver;
	VECTOR(struct probe *) probes; /* changed in capture; bases come first */
	unsigned int made;	       /* numbers the probes' groups */
	unsigned int globs;
	bool configured, running;
	atomic_bool diverts_returns; /* a timed function has had the kernel's return probe */

	struct perf_channel *perf;
	struct python_program *python; /* NULL until it is needed; changed in capture */
	atomic_bool has_met_python;
	struct ftrace_instance *instance;
	struct ftrace_channel *pipes; /* changed in capture */
	struct map instance_readers;  /* by event id; in capture */
	struct late_names late_names;
	struct buffer repaired_stack;		 /* in capture */
	VECTOR(struct diverted_return) diverted; /* in capture */

	struct listing listing; /* as of the last measurement */
	uint64_t measured_ns;
	struct error lacking[PROBE_KIND_COUNT];
	char *counted_binary; /* the last one whose processes were counted */
	size_t mapper_count;

	/* Any thread. */
	pthread_mutex_t mutex;
	struct probe_overview *overview;
	atomic_bool measure_posted;
	_Atomic uint64_t measure_due_ns;
};

static inline struct probe_source *probe_source_of(struct source *source)
{
	return container_of(source, struct probe_source, source);
}

bool probe_is_built_on(const struct probe *probe, const struct probe *base);
void probe_free(struct probe *probe);
