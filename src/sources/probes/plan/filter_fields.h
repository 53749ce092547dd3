/* The kernel filters only by an event's fields, so what a filter tests must be fetched. */
#pragma once

#include <ttop/kernel/tracefs.h>
#include <ttop/sources/probe_definition.h>

/* Adds the variables that *@filter tests to the arguments, and gives it their fields' names. */
void filter_add_arguments(struct probe_definition *definition, char **filter);
/*
 * The same for an eprobe that has @arguments, and the fields of the event "group/name" that it is
 * built on. Adds the further arguments to @out.
 */
void filter_add_base_fields(struct tracing *tracing, const char *base, const char *arguments,
			    char **filter, struct buffer *out);
