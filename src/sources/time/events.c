/* Turns a span into a "wait" or "sample" event. */
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>

#include "queue.h"

static const char *const state_names[STATE_COUNT] = {
	[STATE_RUNNING] = "running",
	[STATE_SLEEPING] = "sleeping",
	[STATE_UNINTERRUPTIBLE] = "uninterruptible",
	[STATE_RUNNABLE] = "runnable",
	[STATE_THROTTLED] = "throttled",
	[STATE_STOPPED] = "stopped",
	[STATE_FROZEN] = "frozen",
};

/* Filters and groups know a holder or waker by its name. */
#define TASK_FIELDS(group, first)                                                  \
	{ group, NULL, (first) + 2, FIELD_NULL_GROUP }, { "pid", group, (first) }, \
		{ "tid", group, (first) + 1, FIELD_VARIES },                       \
	{                                                                          \
		"comm", group, (first) + 2                                         \
	}

static const struct field wait_fields[] = {
	{ "duration_ns", NULL, TIME_DURATION, FIELD_VARIES },
	{ "state", NULL, TIME_STATE },
	{ "call", NULL, WAIT_CALL },
	{ "on", NULL, TIME_ON },
	{ "subject", NULL, TIME_ON, FIELD_INTERNAL },
	TASK_FIELDS("holder", WAIT_HOLDER_PID),
	TASK_FIELDS("waker", WAIT_WAKER_PID),
	{ "ongoing", NULL, WAIT_ONGOING },
	{ "at_least", NULL, WAIT_AT_LEAST },
	{ "count", NULL, WAIT_COUNT, FIELD_OPTIONAL | FIELD_VARIES },
	{ "object", NULL, WAIT_OBJECT },
	{ "idle", NULL, WAIT_IDLE },
	{ "set", NULL, WAIT_SET, FIELD_OPTIONAL },
	{ "chain", NULL, WAIT_CHAIN, FIELD_OPTIONAL },
	{ "remark", NULL, WAIT_REMARK, FIELD_OPTIONAL | FIELD_VARIES },
	{ "deadlock", NULL, WAIT_DEADLOCK, FIELD_OPTIONAL },
	{ "interim", NULL, WAIT_INTERIM, FIELD_OPTIONAL },
	{ "stalled_ns", NULL, WAIT_STALLED, FIELD_INTERNAL | FIELD_VARIES },
	{ "activity", NULL, WAIT_ACTIVITY, FIELD_INTERNAL | FIELD_VARIES },
	{ "endless", NULL, WAIT_ENDLESS, FIELD_INTERNAL },
	{ "signalled", NULL, WAIT_SIGNALLED, FIELD_INTERNAL },
	{ "untraced", NULL, WAIT_UNTRACED, FIELD_INTERNAL },
};

static const struct field sample_fields[] = {
	{ "duration_ns", NULL, TIME_DURATION, FIELD_VARIES },
	{ "state", NULL, TIME_STATE },
	{ "on", NULL, TIME_ON, FIELD_INTERNAL },
};

/* A wait is named after its call, which may be NULL, or else after its state. */
static const struct event_type *wait_type(struct time_source *time, enum thread_state state,
					  const struct syscall *call)
{
	const char *name = call ? call->name : state_names[state];
	uint64_t key = hash_add(hash_text(name), call && call->compat);
	const struct event_type *type = map_get(&time->wait_types, key);
	struct field fields[ARRAY_SIZE(wait_fields) + CALL_ARGUMENTS];
	size_t count = ARRAY_SIZE(wait_fields);

	if (type)
		return type;
	memcpy(fields, wait_fields, sizeof(wait_fields));
	for (int i = 0; call && i < call->argument_count; i++)
		fields[count++] = (struct field){ call->arguments[i].name, "args",
						  (uint8_t)(WAIT_ARGUMENTS + i), FIELD_VARIES };
	type = engine_add_type(
		time->source.engine,
		&(struct event_type){ time->source.class, "wait", name, fields, count });
	map_put(&time->wait_types, key, (void *)type);
	return type;
}

void time_add_types(struct time_source *time)
{
	const struct event_type sample = { time->source.class, "sample", NULL, sample_fields,
					   ARRAY_SIZE(sample_fields) };

	time->sample_type = engine_add_type(time->source.engine, &sample);
	wait_type(time, STATE_SLEEPING, NULL);
}

static struct value text_value(struct time_source *time, enum value_kind kind, const char *text)
{
	return value_string(kind, source_string(&time->source, text, strlen(text)));
}

static struct value take_text(struct time_source *time, enum value_kind kind)
{
	const struct string *text =
		source_string(&time->source, buffer_text(&time->text), time->text.length);

	buffer_clear(&time->text);
	return value_string(kind, text->length ? text : NULL);
}

static struct value argument_value(struct time_source *time, const struct span *span,
				   const struct syscall *call, const struct record *record,
				   int index)
{
	const struct record_items items = { record };
	struct call_argument argument = { &items, index, call->arguments[index].type,
					  call->layout };
	uint64_t number;
	struct value value;

	if (index == call->descriptor && span->descriptor_count &&
	    span->descriptors[0].fd == (int)span->args[index])
		argument.file = span->descriptors[0].name;
	value.kind = argument_decode(&argument, &time->text, &number);
	return value_is_string(value) ? take_text(time, value.kind) :
					value_number(value.kind, number);
}

static void add_arguments(struct time_source *time, const struct span *span,
			  const struct syscall *call, struct value *values)
{
	struct record record = { .flags = RECORD_NO_RESULT, .number = span->call };

	memcpy(record.args, span->args, sizeof(record.args));
	for (int i = 0; i < call->argument_count; i++)
		values[WAIT_ARGUMENTS + i] = argument_value(time, span, call, &record, i);
}

static void format_object(struct buffer *out, const struct span *span, const struct syscall *call)
{
	for (size_t i = 0; i < span->descriptor_count; i++) {
		const struct string *name = span->descriptors[i].name;

		if (!name)
			continue;
		buffer_add_text(out, out->length ? ", " : "");
		escape_text(out, name->text, name->length);
	}
	if (out->length)
		return;
	if (call && !strcmp(call->name, "futex")) {
		buffer_add_text(out, "futex ");
		buffer_add_hex(out, span->args[0]);
	} else if (span->state == STATE_RUNNING || span->state == STATE_RUNNABLE) {
		buffer_add_text(out, "a CPU");
	} else if (span->state == STATE_THROTTLED) {
		buffer_add_text(out, "the cgroup's CPU quota");
	} else if (state_is_blocked(span->state) && span->knows_call && !call) {
		buffer_add_text(out, "a page fault");
	} else if (span->waits_for_disk) {
		buffer_add_text(out, "the disk");
	}
}

static const struct syscall *call_of(struct time_source *time, const struct span *span)
{
	if (!state_is_blocked(span->state) || !span->knows_call || span->call == NO_CALL)
		return NULL;
	return catalog_find(&time->catalog, span->compat, span->call);
}

static void describe_wait(struct time_source *time, const struct span *span,
			  const struct syscall *call, struct value *values)
{
	if (call) {
		values[WAIT_CALL] = text_value(time, VALUE_TEXT, call->name);
		add_arguments(time, span, call, values);
	}
	if (span->count)
		values[WAIT_COUNT] = value_number(VALUE_UNSIGNED, span->count);
	values[WAIT_ONGOING] = value_number(VALUE_BOOL, span->is_ongoing);
	values[WAIT_AT_LEAST] = value_number(VALUE_BOOL, span->is_older);
	if (span->was_signalled)
		values[WAIT_SIGNALLED] = value_number(VALUE_BOOL, true);
	if (!span->waker_pid)
		return;
	values[WAIT_WAKER_PID] = value_number(VALUE_SIGNED, span->waker_pid);
	values[WAIT_WAKER_TID] = value_number(VALUE_SIGNED, span->waker_tid);
	values[WAIT_WAKER_COMM] =
		value_string(VALUE_STRING, source_string(&time->source, span->waker_comm,
							 strnlen(span->waker_comm, COMM_SIZE)));
}

bool time_wants(struct time_source *time, const struct span *span)
{
	if (!time->config.omits_sums || !span->count)
		return source_wants(&time->source, span->thread, span->cpu);
	source_count_filtered(&time->source, 1);
	return false;
}

struct value time_state_value(struct time_source *time, enum thread_state state)
{
	return text_value(time, VALUE_TEXT, state_names[state]);
}

struct event time_make_event(struct time_source *time, const struct span *span,
			     struct value values[WAIT_SLOTS])
{
	const struct syscall *call = call_of(time, span);
	struct event head = { span->end_ns, time->sample_type, thread_task(span->thread),
			      span->stack, .cpu = (int16_t)span->cpu };

	values[TIME_DURATION] = value_number(VALUE_DURATION, span->duration_ns);
	values[TIME_STATE] = time_state_value(time, span->state);
	format_object(&time->text, span, call);
	values[TIME_ON] = take_text(time, VALUE_TEXT);
	if (span->state != STATE_RUNNING || span->is_ongoing) {
		head.type = wait_type(time, span->state, call);
		describe_wait(time, span, call, values);
	}
	return head;
}

static void note_call(struct wait_call *noted, const struct span *span, const struct syscall *call)
{
	*noted =
		(struct wait_call){ thread_pid(span->thread),
				    thread_tid(span->thread),
				    call ? call->name : NULL,
				    .is_compat = span->compat,
				    .is_uninterruptible = span->state == STATE_UNINTERRUPTIBLE,
				    .is_over = true,
				    .was_signalled = span->was_signalled,
				    .waker = span->has_kernel_waker ? 0 : span->waker_tid,
				    .noted_count = MIN(span->descriptor_count, NOTED_DESCRIPTORS) };
	memcpy(noted->args, span->args, sizeof(noted->args));
	for (size_t i = 0; i < noted->noted_count; i++) {
		const struct wait_descriptor *from = &span->descriptors[i];

		noted->noted[i] =
			(struct noted_descriptor){ from->fd,	 from->inode, from->name,
						   from->socket, from->mode,  from->was_accepted };
	}
}

void time_emit(struct time_source *time, const struct span *span)
{
	struct value values[WAIT_SLOTS] = { 0 };
	struct event head = time_make_event(time, span, values);
	bool has_object = state_is_blocked(span->state) && span->knows_call;
	struct wait_call call;

	if (has_object)
		note_call(&call, span, call_of(time, span));
	if (span->state == STATE_RUNNING && span->is_rest)
		head.stack = last_samples_get(&time->last_samples, head.task->tid);
	time_queue_emit(time->queue, &head, values, has_object ? &call : NULL);
	if (span->state == STATE_RUNNING && !time->config.on_cpu_only)
		last_samples_set(&time->last_samples, head.task->tid,
				 span->is_rest ? NULL : span->stack);
}
