/* The functions and returns that were recorded for one system call, and their analysis. */
#pragma once

#include "code.h"

#include <ttop/base/buffer.h>

/* From the function tracer. */
struct call_step {
	struct kernel_function *function, *caller; /* the caller is NULL if it has no symbol */
};

/* From the probes on the watched functions. */
struct call_edge {
	struct kernel_function *function;
	bool is_return;
	uint64_t value, return_address;
	const struct kernel_function *caller;
};

struct call {
	uint64_t start_ns;
	bool open;			/* the call's own work is still going on */
	VECTOR(struct call_step) steps; /* the first is the call's entry point */
	VECTOR(struct call_edge) edges;
};

/* Removes the steps that are the work of tracing, scheduling or interrupts. */
void call_drop_machinery(struct call *call);

/*
 * Adds to @names, with a NUL after each, the functions that returned @number, innermost first.
 * False if the answer may lie in a function that was not watched.
 */
bool call_find_origin(const struct call *call, int number, struct buffer *names);
