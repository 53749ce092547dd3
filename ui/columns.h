/* Formats an event's columns, and compares events for grouping and folding. */
#pragma once

#include "pane.h"

void column_format(const struct event_column *column, const struct event *event, struct text *out);
size_t columns_count(const struct event_column *columns, size_t limit);

/* Lists the fields that make up the grouping's key, and returns their number. */
size_t grouping_list_keys(const struct grouping *grouping, const char *keys[MAX_GROUP_KEYS]);
/* The filter that matches events like @event in the grouping's fields; nothing if it has none. */
void grouping_format_filter(const struct grouping *grouping, const struct event *event,
			    struct buffer *out);

/* Whether the events are equal, apart from fields such as the time that always vary. */
bool event_repeats(const struct event *earlier, const struct event *later);
void text_add_sum(struct text *text, enum style style, const struct weight *weight, __int128 sum);
/* To the millisecond, or to the second if @coarse. */
void text_add_time(struct text *text, enum style style, const struct trace_info *info,
		   uint64_t time_ns, bool coarse);
