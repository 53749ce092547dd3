/* The tests in a kernel filter, such as "count > 600". What joins them is left to the kernel. */
#pragma once

#include <ttop/base/vector.h>

struct filter_term {
	size_t start, field_end, end; /* in the filter's text */
	char *field, *value;	      /* the value has no quotes, and may be names joined by '|' */
	char sign[3];
	bool is_quoted;
};

struct filter_terms {
	VECTOR_FIELDS(struct filter_term);
};

/* @filter may be NULL. What is no test is skipped. */
void filter_terms_parse(struct filter_terms *out, const char *filter);
void filter_terms_free(struct filter_terms *terms);
/* Whether every event can be filtered by @field. */
bool filter_field_is_common(const char *field);
