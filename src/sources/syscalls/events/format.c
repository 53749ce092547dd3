/* Events as text. They may come from a recording, so no slot's kind is taken for granted. */
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>

#include "format.h"
#include "src/sources/syscalls/state.h"

void format_errno(struct buffer *out, int error)
{
	const char *name = errno_name(error);

	if (name)
		buffer_add_text(out, name);
	else
		buffer_add_signed(out, error);
}

static bool is_kind(const struct event *event, const char *kind)
{
	return !strcmp(event->type->kind, kind);
}

static void format_name(struct buffer *out, const struct event *event)
{
	escape_c_string(out, event->type->name ? event->type->name : "?");
}

static void format_result(struct buffer *out, const struct event *event)
{
	struct value result = event_value(event, SLOT_RESULT),
		     name = event_value(event, SLOT_ERRNO);
	int error;

	/* A name server's refusal has a name, but no number. */
	if (result.kind == VALUE_NONE)
		result = name;
	if (result.kind == VALUE_NONE)
		return;
	buffer_add_text(out, " = ");
	if (name.kind == VALUE_NONE || result.kind != VALUE_SIGNED) {
		value_format(out, result, false);
		return;
	}
	error = (int)(-result.as.number & HIGHEST_ERRNO);
	buffer_add_text(out, errno_is_restart(error) ? "? " : "-1 ");
	value_format(out, name, false);
	buffer_add_char(out, ' ');
	buffer_add_text(out, errno_text(error));
}

/* Most events end with their arguments, which saves looking fields up by name. */
static bool has_trailer(const struct event *event)
{
	size_t arguments = 0;

	while (arguments < event->type->field_count && event->type->fields[arguments].group)
		arguments++;
	return event_value_count(event) > SLOT_ARGUMENTS + arguments;
}

/* A directory descriptor's label shows the base already. */
static void format_base_directory(struct buffer *out, const struct event *event)
{
	struct value base = event_field(event, "cwd"), labelled;

	if (base.kind == VALUE_NONE)
		return;
	labelled = event_field(event, "fd_path");
	if (value_is_string(labelled) && value_hash(labelled) == value_hash(base))
		return;
	buffer_add_text(out, " [cwd ");
	value_format(out, base, true);
	buffer_add_char(out, ']');
}

static void format_call(struct buffer *out, const struct event *event)
{
	if (event->flags & EVENT_CONTINUED)
		buffer_add_text(out, "[continued] ");
	format_name(out, event);
	buffer_add_char(out, '(');
	event_format_group(out, event, "args", ", ");
	buffer_add_char(out, ')');
	format_result(out, event);
	if (has_trailer(event))
		format_base_directory(out, event);
	if (is_kind(event, "uring"))
		buffer_add_text(out, " [io_uring]");
	if (is_kind(event, "abandoned"))
		buffer_add_text(out, " [abandoned]");
	if (event->flags & EVENT_BLOCKED)
		buffer_add_text(out, " [blocked]");
	if (event->flags & EVENT_DEFERRED)
		buffer_add_text(out, " [from SO_ERROR]");
	if (event->flags & EVENT_LATE)
		buffer_add_text(out, " [read late]");
}

void syscalls_format_summary(struct buffer *out, const struct event *event)
{
	if (is_kind(event, "signal")) {
		buffer_add_text(out, "--- ");
		format_name(out, event);
		buffer_add_text(out, " (");
		event_format_group(out, event, "args", ", ");
		buffer_add_text(out, ") ---");
	} else if (is_kind(event, "exit")) {
		buffer_add_text(out, "+++ ");
		value_format(out, event_role(event, ROLE_SUBJECT), false);
		buffer_add_text(out, " +++");
	} else if (event->flags & EVENT_LOST_ROWS) {
		format_name(out, event);
		buffer_add_text(out, ": counted, but the rows were lost");
	} else {
		format_call(out, event);
	}
}

void syscalls_format_text(struct buffer *out, const struct event *event,
			  const struct trace_info *info)
{
	struct value duration = event_role(event, ROLE_DURATION);

	trace_format_time(out, info, event->time_ns, CLOCK_STYLE_RELATIVE);
	buffer_add_text(out, " (");
	if (duration.kind == VALUE_DURATION) {
		buffer_add_fixed(out, duration.as.number / 1000, 3, 6);
		buffer_add_text(out, " ms): ");
	} else {
		buffer_add_text(out, "         ): ");
	}
	if (event->task) {
		escape_text(out, event->task->comm, strnlen(event->task->comm, COMM_SIZE));
		buffer_add_char(out, '/');
		buffer_add_signed(out, event->task->tid);
		buffer_add_char(out, ' ');
	}
	syscalls_format_summary(out, event);
	buffer_add_char(out, '\n');
	if (info->explains || info->on_screen)
		cause_format_text(out, event);
	if (has_trailer(event))
		why_format_text(out, event);
}
