#include "wait_values.h"

struct value time_outside_value(struct time_source *time, enum value_kind kind,
				const struct buffer *text)
{
	return value_string(
		kind, text->length ? source_string(&time->source, text->data, text->length) : NULL);
}

void time_set_object(struct time_source *time, struct value *values, const struct wait *wait)
{
	const char *object = wait_object_name(wait->object);

	if (wait->on.length)
		values[TIME_ON] = time_outside_value(time, VALUE_STRING, &wait->on);
	if (object)
		values[WAIT_OBJECT] = value_string(
			VALUE_TEXT, source_string(&time->source, object, strlen(object)));
	values[WAIT_IDLE] = value_number(VALUE_BOOL, wait->need == NEEDS_WORK);
	values[WAIT_SET] = time_outside_value(time, VALUE_LIST, &wait->set);
	if (wait->need == NEEDS_ANSWER)
		values[WAIT_STALLED] = value_number(
			VALUE_DURATION, MAX(values[TIME_DURATION].as.number, wait->silent_ns));
}

void time_set_holder(struct time_source *time, struct value *values, pid_t pid, pid_t tid,
		     const char *comm)
{
	values[WAIT_HOLDER_PID] = value_number(VALUE_SIGNED, pid);
	values[WAIT_HOLDER_TID] = value_number(VALUE_SIGNED, tid);
	values[WAIT_HOLDER_COMM] = value_string(
		VALUE_STRING, source_string(&time->source, comm, strnlen(comm, COMM_SIZE)));
}
