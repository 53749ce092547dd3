/* Dynamic events and tracepoints as a source. */
#pragma once

#include <ttop/event/source_class.h>
#include <ttop/kernel/tracefs.h>
#include <ttop/sources/probe_choices.h>
#include <ttop/sources/probe_definition.h>

/* The share of one CPU that a probe may cost processes that ttop did not start. */
#define PROBE_BUDGET_PERCENT 10

/* The field that says which of the C++ functions of one name a hit is from. */
#define OVERLOAD_FIELD "overload"

extern const struct source_class probes_source_class;

/* Adds " in scale(double)", if the hit has that field. */
void probe_format_overload(struct buffer *out, const struct event *event);

struct probes_config {
	struct name_list definitions;
	const char *binary;	     /* the editor's first offer */
	uint64_t min_duration_ns;    /* timed calls that are shorter are left out */
	const char *sum, *histogram; /* fields that must be numbers; either may be NULL */
};

/* Why a probe could not be made. */
struct probe_failure {
	struct error error;
	/* If the kernel refused a line: */
	char line[PROBE_DEFINITION_MAX + 128];
	struct tracing_refusal refusal;
};

enum probe_owner {
	PROBE_OURS,
	PROBE_OF_OTHER_TTOP,
	PROBE_FOREIGN,
};

enum probe_state {
	PROBE_UNWATCHED,
	PROBE_OFF,
	PROBE_ON,
	PROBE_OVER_BUDGET,
};

/* One line of the list of probes. */
struct probe_row {
	char *key;   /* names it in requests */
	char *label; /* "group/name", as its events are named */
	char *text;  /* its definition */
	char *event; /* "group:name" in tracefs, if it is this run's and one event fires for each
			hit */
	enum probe_kind kind;
	enum probe_owner owner;
	enum probe_state state;
	bool timed, kept;
	bool counted; /* its hits are known */
	uint64_t hits, misses;
	double rate;	     /* hits a second */
	double cost_percent; /* of one CPU, estimated */
};

/* Immutable; release it with shared_put(). */
struct probe_overview {
	struct shared shared;
	VECTOR(struct probe_row) rows;
	struct error obstacle;			/* why there is no list; else empty */
	struct error lacking[PROBE_KIND_COUNT]; /* why a kind cannot be made; else empty */
};

/* Any thread. The latest one, or NULL before the first. Asking keeps them coming. */
struct probe_overview *probes_overview(struct source *source);
const struct probes_config *probes_config(struct source *source);

enum probe_action {
	/* These change nothing, and are skipped if nobody waits for them any more. */
	PROBE_PREVIEW,	      /* text, and the key of a probe to replace: lines, notes, affected */
	PROBE_INSPECT,	      /* key: lines */
	PROBE_LIST_BINARIES,  /* choices */
	PROBE_LIST_FUNCTIONS, /* text is a binary, or NULL for the kernel: choices */
	PROBE_LIST_VARIABLES, /* text, and as the key an expression to list the members of */
	PROBE_LIST_EVENTS,    /* choices */
	PROBE_LIST_FIELDS,    /* text is an event: choices */
	/* These are always carried out. */
	PROBE_ADD,    /* as a preview: notes. The label is the first line. */
	PROBE_LOAD,   /* text is the path of a set */
	PROBE_SWITCH, /* key */
	PROBE_KEEP,   /* key; again, to undo it */
	PROBE_DELETE, /* key */
	PROBE_FORCE_DELETE,
};

/* Work for the control thread. Read the results once it is done; release it with shared_put(). */
struct probe_request {
	struct shared shared;
	struct source *source;
	enum probe_action action;
	char *key, *text;

	atomic_bool done;
	bool failed;
	bool busy; /* it failed because others use the event */
	struct probe_failure failure;
	struct name_list lines, notes;
	char *affected; /* whom the probe will affect */
	struct probe_choices choices;
};

/* Any thread; it returns at once. */
struct probe_request *probes_request(struct source *source, enum probe_action action,
				     const char *key, const char *text);

static inline bool probe_request_is_done(const struct probe_request *request)
{
	return request && atomic_load_explicit(&request->done, memory_order_acquire);
}
