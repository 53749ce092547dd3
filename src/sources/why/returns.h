/*
 * What traced kernel functions return. function_graph sends each of their returns through one stub,
 * return_to_handler, and a hardware breakpoint at its end sees the result and the real return
 * address. So nothing need be known beforehand of the functions that a call will run through.
 * On the control thread, outside capture.
 */
#pragma once

#include <ttop/engine/perf_channel.h>

struct kallsyms;

/* The indices in a sample's registers. */
enum {
	RETURN_VALUE,
	RETURN_ADDRESS,
};

/* NULL sets @err to what is missing. */
struct perf_channel *returns_open(struct engine *engine, const struct kallsyms *symbols,
				  const struct perf_channel_options *options, struct error *err);
