/* The tree of calls below one call, built from its thread's entries and returns. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/kernel/ftrace_queue.h>
#include <ttop/sources/functions.h>

/* An entry or a return. */
struct graph_step {
	uint64_t address, time_ns;
	int32_t kernel_depth;
	enum ftrace_context context;
	uint64_t returned;
};

struct timed_call {
	uint64_t address, duration_ns;
	uint32_t depth;
	bool has_returned; /* else a caller's return ended it */
	uint64_t returned;
};

struct open_call {
	size_t index; /* past the calls if it is not among them */
	uint64_t address, start_ns, omitted_before;
	int32_t kernel_depth;
};

struct call_graph {
	VECTOR(struct timed_call) calls; /* in order of entry; the graphed one first */
	VECTOR(struct open_call) open;	 /* empty once the graphed one has returned */
	uint64_t omitted;		 /* for want of room */
	struct graph_limits limits;
	enum ftrace_context context;
	bool in_interrupt;
	int32_t interrupt_depth;
	struct call_graph *interrupted; /* owned: the graph that goes on after this one */
};

struct call_graph *call_graph_begin(const struct graph_step *entry, struct graph_limits limits,
				    struct call_graph *interrupted);
/* Frees @graph, and returns the one that it interrupted. */
struct call_graph *call_graph_end(struct call_graph *graph);
/* False if the entry is an interrupt's, and so not something that the function called. */
bool call_graph_enter(struct call_graph *graph, const struct graph_step *entry);
void call_graph_return(struct call_graph *graph, const struct graph_step *step);
