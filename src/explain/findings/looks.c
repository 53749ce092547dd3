#include "looks.h"

#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/callchain/stack.h>
#include <ttop/process/task.h>

#define MAX_THREADS 8192

static void add_thread(struct look *look, const struct event *event)
{
	struct event *copy = event_copy(event);

	vector_push(look, copy);
	map_put(&look->by_tid, event->task->tid, copy);
}

bool look_add(struct look *look, const struct event *event)
{
	if (!(event->flags & EVENT_QUIET))
		return false;
	if (event_is_kind(event, "look")) {
		look->is_last = wait_number(event, "last");
		return true;
	}
	if (!event->task || !event_is_kind(event, "wait"))
		return false;
	/* The end of the look before this one was lost. */
	if (look->count == MAX_THREADS || look_thread(look, event->task->tid))
		look_free(look);
	add_thread(look, event);
	return false;
}

struct look look_copy(const struct look *look)
{
	struct look copy = { .is_last = look->is_last };

	vector_for_each(thread, look)
		add_thread(&copy, *thread);
	return copy;
}

void look_free(struct look *look)
{
	vector_for_each(thread, look)
		event_free(*thread);
	vector_free(look);
	map_free(&look->by_tid, NULL);
	look->is_last = false;
}

const struct event *look_thread(const struct look *look, pid_t tid)
{
	return map_get(&look->by_tid, tid);
}

const struct event *look_holder(const struct look *look, const struct event *thread)
{
	pid_t tid = (pid_t)wait_number(thread, "holder.tid");

	return tid ? look_thread(look, tid) : NULL;
}

uint64_t wait_number(const struct event *event, const char *field)
{
	struct value value = event_field(event, field);

	return value.kind == VALUE_NONE || value_is_string(value) ? 0 : value.as.number;
}

bool wait_has_text(const struct event *event, const char *field, const char *text)
{
	return !strcmp(event_text(event, field) ?: "", text);
}

uint64_t wait_object_key(const struct event *event)
{
	return hash_add(hash_text(event_text(event, "on")), event->task->pid);
}

void wait_format_field(struct buffer *out, const char *before, const struct event *event,
		       const char *field)
{
	struct value value = event_field(event, field);

	if (value.kind == VALUE_NONE)
		return;
	buffer_add_text(out, before);
	value_format(out, value, false);
}

void wait_format_thread(struct buffer *out, const struct event *event)
{
	const struct task *task = event->task;

	escape_text(out, task->comm, strnlen(task->comm, COMM_SIZE));
	if (task->tid == task->pid)
		buffer_printf(out, " (pid %d)", task->pid);
	else
		buffer_printf(out, " (thread %d of pid %d)", task->tid, task->pid);
}

bool wait_format_function(struct buffer *out, const char *before, const struct event *event)
{
	struct stack_line line;

	if (!event_call_site(event, &line) || !line.name->symbol)
		return false;
	buffer_add_text(out, before);
	stack_format_function(out, &line);
	return true;
}
