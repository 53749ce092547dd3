/* Waits and samples as text. */
#include "state.h"

static bool is_true(const struct event *event, enum time_slot slot)
{
	struct value value = event_value(event, slot);

	return value.kind == VALUE_BOOL && value.as.number;
}

static void add_part(struct buffer *out, const char *before, struct value value)
{
	if (value.kind == VALUE_NONE)
		return;
	buffer_add_text(out, before);
	value_format(out, value, false);
}

bool time_format_task(struct buffer *out, const struct event *event, enum time_slot pid_slot)
{
	if (event_value(event, pid_slot).kind == VALUE_NONE)
		return false;
	add_part(out, "", event_value(event, pid_slot + 2));
	add_part(out, "/", event_value(event, pid_slot + 1));
	return true;
}

void time_format_activity(struct buffer *out, const struct event *event)
{
	add_part(out, "", event_value(event, TIME_STATE));
	add_part(out, " in ", event_value(event, WAIT_CALL));
	if (!time_is_sample(event))
		add_part(out, " on ", event_value(event, TIME_ON));
}

static void add_task(struct buffer *out, const char *before, const struct event *event,
		     enum time_slot pid_slot)
{
	size_t length = out->length;

	buffer_add_text(out, before);
	if (!time_format_task(out, event, pid_slot))
		out->length = length;
}

void time_format_summary(struct buffer *out, const struct event *event)
{
	struct value count = event_value(event, WAIT_COUNT);

	add_part(out, is_true(event, WAIT_AT_LEAST) ? "at least " : "",
		 event_value(event, TIME_DURATION));
	if (event_value(event, TIME_DURATION).kind != VALUE_NONE)
		buffer_add_char(out, ' ');
	time_format_activity(out, event);
	if (time_is_sample(event)) {
		add_part(out, ": ", event_value(event, SAMPLE_EVENT));
		add_part(out, " ", event_value(event, SAMPLE_PERIOD));
	}
	add_part(out, ": ", event_value(event, WAIT_REMARK));
	if (event_value(event, WAIT_CHAIN).kind != VALUE_NONE)
		add_part(out, ", ", event_value(event, WAIT_CHAIN));
	else if (event_value(event, WAIT_HOLDER_TID).as.number !=
		 event_value(event, WAIT_WAKER_TID).as.number)
		add_task(out, ", held by ", event, WAIT_HOLDER_PID);
	add_task(out, ", woken by ", event, WAIT_WAKER_PID);
	if (count.kind != VALUE_NONE) {
		add_part(out, " (", count);
		buffer_add_text(out, count.as.number == 1 ? " short wait)" : " short waits)");
	}
	if (is_true(event, WAIT_ONGOING))
		buffer_add_text(out, is_true(event, WAIT_DEADLOCK) ? " (ongoing, in a deadlock)" :
								     " (ongoing)");
}
