/* What a column shows of an event, and what makes two events equal in it. */
#pragma once

#include "pane.h"

#define CALLER_MEMO_SLOTS 1024

void column_format(const struct event_column *column, const struct event *event, struct text *out);
size_t columns_count(const struct event_column *columns, size_t limit);

/* Hashes one field of many events quickly. Zero it, and set the field's name. */
struct field_hasher {
	const char *field;
	int kind;	       /* plus 1, once it is known */
	VECTOR(int16_t) slots; /* by the type's id; -1 until looked up */
	struct caller_memo {
		uint64_t stack, caller;
	} * callers;
};

uint64_t field_hash(struct field_hasher *hasher, const struct event *event);
void field_hasher_free(struct field_hasher *hasher);

bool grouping_needs_names(const struct grouping *grouping);
/* The filter that matches events like @event in the grouping's fields; nothing if it has none. */
void grouping_format_filter(const struct grouping *grouping, const struct event *event,
			    struct buffer *out);

/* Whether @later says nothing that @earlier did not, but for its time and the like. */
bool event_repeats(const struct event *earlier, const struct event *later);
/* To the millisecond, or to the second if @coarse. */
void text_add_time(struct text *text, enum style style, const struct trace_info *info,
		   uint64_t time_ns, bool coarse);
