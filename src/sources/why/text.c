/* The batch text of a failure's origin. */
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/sources/why.h>

#define TEXT_INDENT 39
#define TEXT_WIDTH 120

void why_format_line(struct buffer *out, const struct event *event, const char *line)
{
	struct value is_exact = event_field(event, "origin_exact");

	escape_c_string(out, *line ? path_basename(line) : "?");
	if (*line && line == event_text(event, "origin_lines") && !is_exact.as.number)
		buffer_add_text(out, " (the function's start)");
}

static void format_name(struct buffer *out, const struct event *event, const char *name)
{
	escape_c_string(out, name);
}

static void format_list(struct buffer *out, const struct event *event, const char *field,
			const char *label, const char *separator,
			void (*format_item)(struct buffer *, const struct event *, const char *))
{
	struct value list = event_field(event, field);

	if (list.kind != VALUE_LIST)
		return;

	const char *first = value_text(list), *end = first + list.as.string->length;
	size_t line_start = out->length;
	struct buffer text = { 0 };

	buffer_add_repeat(out, ' ', TEXT_INDENT);
	buffer_add_text(out, label);
	for (const char *item = first; item < end; item += strlen(item) + 1) {
		buffer_clear(&text);
		format_item(&text, event, item);
		if (item > first)
			buffer_add_text(out, separator);
		if (item > first && out->length - line_start + text.length >= TEXT_WIDTH) {
			buffer_add_char(out, '\n');
			line_start = out->length;
			buffer_add_repeat(out, ' ', TEXT_INDENT + strlen(label));
		}
		buffer_printf(out, " %s", buffer_text(&text));
	}
	buffer_add_char(out, '\n');
	buffer_free(&text);
}

void why_format_text(struct buffer *out, const struct event *event)
{
	if (!(event->flags & EVENT_FAILED))
		return;
	format_list(out, event, "origin", "origin:", " <", format_name);
	format_list(out, event, "origin_lines", "source:", " <", why_format_line);
	format_list(out, event, "ran_through", "ran through:", ",", format_name);
}
