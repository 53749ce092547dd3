/* Events as text. */
#pragma once

#include <ttop/event/event.h>
#include <ttop/event/trace_info.h>

void format_errno(struct buffer *out, int error);
void syscalls_format_summary(struct buffer *out, const struct event *event);
void syscalls_format_text(struct buffer *out, const struct event *event,
			  const struct trace_info *info);
