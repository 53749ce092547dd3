/* Divides an event's print format into its values, and finds the field that each stands for. */
#pragma once

#include "printer.h"

struct kernel_types;
struct tracing;

/* The kernel that an event is from. What the running one has is loaded when it is needed. */
struct event_origin {
	struct tracing *tracing;	/* NULL unless it is the running kernel */
	const struct kallsyms *symbols; /* may be NULL */
	struct kallsyms *own_symbols;	/* for the owner to free, after the printers */
};

/* A value of which the print format says more than its field's number does. */
struct printed_value {
	char *name;
	bool is_derived; /* it has a label of its own, and stands for no field */
	bool is_symbol, is_swapped;
	struct printer *printer;
};

struct printed_values {
	VECTOR_FIELDS(struct printed_value);
};

/* @text follows "print fmt:". @is_hex tells whether a field's number is shown in hex anyway. */
void print_format_read(struct printed_values *out, struct tep_event *event, const char *text,
		       struct event_origin *origin,
		       bool (*is_hex)(void *context, const char *field), void *context);
/* The format string alone, without its quotes. The caller frees it. */
char *print_format_string(const char *text);
const struct kallsyms *event_origin_symbols(struct event_origin *origin);
