/* Faults as text; see struct source_class. */
#pragma once

#include <ttop/event/trace_info.h>
#include <ttop/sources/faults.h>

#define FAULT_TEXT_INDENT 17

void fault_format_text(struct buffer *out, const struct event *event,
		       const struct trace_info *info);
void fault_format_summary(struct buffer *out, const struct event *event);
