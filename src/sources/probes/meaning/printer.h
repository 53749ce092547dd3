/* Has libtraceevent print one value of a tracepoint, such as a set of flags or an address. */
#pragma once

#include <ttop/base/shared.h>

#include "c_expression.h"

struct kallsyms;
struct printer;

/* What a print format refers to, outside the record. Either may be NULL. */
struct printer_tables {
	const struct kallsyms *symbols; /* must outlive the printer */
	const char *strings;		/* the text of printk_formats */
};

/* @format is a quoted format and its rewritten arguments. NULL if the library refuses it. */
struct printer *printer_alloc(const struct expression_scope *scope, const char *format,
			      const struct printer_tables *tables);
void printer_free(struct printer *printer);

/* Escaped, and valid until the next call. NULL if there is nothing to say. One thread at a time. */
const struct string *printer_print(struct printer *printer, const void *record, size_t size);

struct value_names;
/* Adds what it prints for the numbers of its tables and for single bits, if it has one input. */
void printer_list_names(const struct printer *printer, struct value_names *out);
