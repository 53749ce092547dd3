#include "call_graph.h"

static void add_call(struct call_graph *graph, const struct graph_step *entry)
{
	struct timed_call call = { entry->address, .depth = (uint32_t)graph->open.count };

	vector_push(&graph->open,
		    (struct open_call){ graph->calls.count, entry->address, entry->time_ns,
					graph->omitted, entry->kernel_depth });
	if (graph->limits.levels && call.depth >= graph->limits.levels)
		return;
	if (graph->calls.count > FUNCTIONS_MAX_CALLS)
		graph->omitted++;
	else
		vector_push(&graph->calls, call);
}

struct call_graph *call_graph_begin(const struct graph_step *entry, struct graph_limits limits,
				    struct call_graph *interrupted)
{
	struct call_graph *graph = xnew(struct call_graph);

	graph->context = entry->context;
	graph->limits = limits;
	graph->interrupted = interrupted;
	add_call(graph, entry);
	return graph;
}

struct call_graph *call_graph_end(struct call_graph *graph)
{
	struct call_graph *interrupted = graph->interrupted;

	vector_free(&graph->calls);
	vector_free(&graph->open);
	free(graph);
	return interrupted;
}

/* A softirq runs either below an interrupt's last function, or because it was called. */
static bool interrupts(const struct call_graph *graph, const struct graph_step *step)
{
	return step->context >= FTRACE_IN_HARDIRQ && step->context > graph->context;
}

bool call_graph_enter(struct call_graph *graph, const struct graph_step *entry)
{
	/* Ends by depth, as its last function clears the flag and then calls others. */
	if (!graph->in_interrupt && interrupts(graph, entry)) {
		graph->in_interrupt = true;
		graph->interrupt_depth = entry->kernel_depth;
	}
	if (!graph->in_interrupt)
		add_call(graph, entry);
	return !graph->in_interrupt;
}

static void close_innermost(struct call_graph *graph, const struct graph_step *step)
{
	const struct open_call *open = &graph->open.items[--graph->open.count];
	uint64_t duration_ns = step->time_ns - open->start_ns;

	/* An interrupt's first function is entered before the kernel marks the context. */
	if (graph->open.count &&
	    (interrupts(graph, step) || duration_ns < graph->limits.least_ns)) {
		graph->calls.count = open->index;
		graph->omitted = open->omitted_before;
	} else if (open->index < graph->calls.count) {
		struct timed_call *call = &graph->calls.items[open->index];

		call->duration_ns = duration_ns;
		call->has_returned = call->address == step->address;
		call->returned = step->returned;
	}
}

/*
 * The kernel lowers its depth before it records a return, so an interrupt's functions can have
 * the depth of a call that is still open. The address tells them apart.
 */
void call_graph_return(struct call_graph *graph, const struct graph_step *step)
{
	if (graph->in_interrupt && step->kernel_depth >= graph->interrupt_depth) {
		graph->in_interrupt = step->kernel_depth > graph->interrupt_depth;
		return;
	}
	graph->in_interrupt = false;
	for (size_t level = graph->open.count; level--;) {
		const struct open_call *open = &graph->open.items[level];

		if (open->address == step->address && open->kernel_depth == step->kernel_depth) {
			while (graph->open.count > level)
				close_innermost(graph, step);
			return;
		}
	}
}
