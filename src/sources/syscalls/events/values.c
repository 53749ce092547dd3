#include "values.h"

#include "format.h"

const struct string *events_take_text(struct syscalls *syscalls)
{
	struct buffer *text = &syscalls->text;
	const struct string *string =
		source_string(&syscalls->source, buffer_text(text), text->length);

	buffer_clear(text);
	return string;
}

struct value events_errno_value(struct syscalls *syscalls, uint32_t error)
{
	if (error && !syscalls->errno_texts[error]) {
		format_errno(&syscalls->text, (int)error);
		syscalls->errno_texts[error] = shared_get(events_take_text(syscalls));
	}
	return value_string(VALUE_TEXT, syscalls->errno_texts[error]);
}
