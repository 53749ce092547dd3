/* A stored cause as text. It may come from a recording, so no value's kind is taken for granted. */
#include <ttop/base/escape.h>
#include <ttop/explain/cause.h>

/* Under the call's text, as a callchain is. */
#define INDENT 39

bool cause_format(struct buffer *out, const struct event *event)
{
	struct value text = event_field(event, "cause");
	const char *when = value_text(event_field(event, "cause.when"));

	if (!value_is_string(text))
		return false;
	value_format(out, text, false);
	if (when && !strcmp(when, "later"))
		buffer_add_text(out, " [seen later]");
	return true;
}

bool cause_equals(const struct event *event, const char *text)
{
	struct buffer stored = { 0 };

	value_format(&stored, event_field(event, "cause"), false);

	bool equals = !strcmp(buffer_text(&stored), text);

	buffer_free(&stored);
	return equals;
}

static void begin_line(struct buffer *out, const char *label)
{
	buffer_add_repeat(out, ' ', INDENT);
	buffer_add_text(out, label);
}

void cause_format_text(struct buffer *out, const struct event *event)
{
	size_t start = out->length;

	begin_line(out, "cause: ");
	if (cause_format(out, event))
		buffer_add_char(out, '\n');
	else
		out->length = start;
	if (strcmp(event->type->kind, "exit") != 0)
		return;

	struct value words = event_field(event, "argv");
	const char *message = value_text(event_field(event, "last_stderr"));

	if (words.kind == VALUE_LIST && event->flags & EVENT_FAILED) {
		begin_line(out, "argv: ");
		value_format(out, words, false);
		buffer_add_char(out, '\n');
	}
	for (size_t length; message && *message; message += length + (message[length] == '\n')) {
		length = strcspn(message, "\n");
		begin_line(out, "stderr: ");
		escape_text(out, message, length);
		buffer_add_char(out, '\n');
	}
}
