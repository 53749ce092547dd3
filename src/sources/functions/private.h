/* What the parts of the functions source share. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/engine/ftrace_channel.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/sources/functions.h>

enum function_slot {
	SLOT_PARENT,
	SLOT_CONTEXT,
	SLOT_DURATION,
	SLOT_CALLS, /* "DEPTH DURATION_NS NAME" for each call below a graphed one */
	SLOT_CALLS_OMITTED,
	SLOT_RETURNED,
	SLOT_RETURNS, /* what each of the calls returned; empty if unknown */
	FUNCTION_SLOT_COUNT,
};

/* State that both tracers share from start to stop. */
struct function_run {
	struct source *source;
	struct tracing *tracing;
	struct function_choice choice;
	struct function_catalog *catalog;
	struct kallsyms *symbols;
	struct ftrace_function_layout call_layout;

	/* In capture. */
	struct map *types_by_name; /* the source's: types outlive a run */
	struct map types_by_address, names_by_address;
	struct ftrace_overload overload;
	atomic_bool *overloaded; /* the source's, for the screen */
};

/* events.c, on any thread. */
const struct event_type *function_type_add(struct source *source, const char *name);

/* events.c, in capture. */

/* The function that holds @address, or else the address in hex. */
const struct string *function_run_name(struct function_run *run, uint64_t address);
/* The head of an event for a call of the function at @address. NULL if its thread is unwanted. */
struct thread *function_run_begin_event(struct function_run *run,
					const struct ftrace_record *record, uint64_t address,
					struct event *head, struct value *values);
/* Marks a gap, and stops the source when losses go on. */
void function_run_lost(struct function_run *run, uint64_t time_ns, int cpu, uint64_t count);

/* filter.c */

/* Makes @file hold the functions of @role, each with @command unless that is "". */
int function_filter_write(const struct function_run *run, struct ftrace_instance *instance,
			  const char *file, enum function_role role, const char *command,
			  struct error *err);
/* Fails unless the text of a filter file names some functions, and only chosen ones. */
int function_filter_verify(const char *text, const struct function_choice *choice,
			   enum function_role role, struct error *err);

/* A tracer in an instance. It starts switched off, and must be stopped even if starting failed. */
struct function_tracer {
	struct function_run *run;
	struct ftrace_instance *instance;
	struct ftrace_channel *channel;
};

/* calls.c */

int call_tracer_start(struct function_tracer *tracer, struct error *err);

/* graph.c */

/* Of funcgraph_entry or funcgraph_exit. */
struct graph_layout {
	int type;
	struct trace_field address, depth;
	struct trace_field returned; /* of no size unless it is recorded and wanted */
};

struct graph_tracer {
	struct function_tracer tracer;
	struct graph_layout entry, exit;
	struct kernel_types *types; /* only for returned values */
	struct map roots;	    /* by address: whether the function is graphed */
	struct map graphs;	    /* by thread: the call that it is in */
};

int graph_tracer_start(struct graph_tracer *graph, struct error *err);
void graph_tracer_forget_thread(struct graph_tracer *graph, pid_t tid);
void graph_tracer_free(struct graph_tracer *graph);

/* format.c */

void functions_format_text(struct buffer *out, const struct event *event,
			   const struct trace_info *info);
void functions_format_stack(struct buffer *out, const struct event *event,
			    const struct trace_info *info);
void functions_format_summary(struct buffer *out, const struct event *event);
