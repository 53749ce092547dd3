#include "messages.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <ttop/explain/complaints.h>
#include <unistd.h>

#include "causes.h"
#include "values.h"

#define OPEN_LINES 64
#define LONGEST_LINE 512
#define LINES_OF_ONE_WRITE 4

enum {
	MESSAGE_LINE,
	MESSAGE_FILE,
	MESSAGE_ALL_MUTED,
	MESSAGE_SLOTS
};

struct messages {
	const struct event_type *type;
	bool is_all_muted; /* ttop's standard error, which a command inherits, is /dev/null */
	/* Standard error is unbuffered, so a line comes in several writes. */
	struct open_line {
		pid_t tid;
		int fd;
		struct buffer text;
	} lines[OPEN_LINES];
};

static bool is_null_device(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

static struct messages *messages_of(struct syscalls *syscalls)
{
	static const struct field fields[] = {
		{ "line", NULL, MESSAGE_LINE, FIELD_INTERNAL },
		{ "fd_path", NULL, MESSAGE_FILE },
		{ "all_muted", NULL, MESSAGE_ALL_MUTED, FIELD_INTERNAL },
	};

	if (!syscalls->messages) {
		syscalls->messages = xnew(struct messages);
		syscalls->messages->is_all_muted =
			!engine_options(syscalls->source.engine)->interactive &&
			is_null_device(STDERR_FILENO);
		syscalls->messages->type =
			engine_add_type(syscalls->source.engine,
					&(struct event_type){ syscalls->source.class, "message",
							      NULL, fields, ARRAY_SIZE(fields) });
	}
	return syscalls->messages;
}

void messages_free(struct messages *messages)
{
	for (size_t i = 0; messages && i < OPEN_LINES; i++)
		buffer_free(&messages->lines[i].text);
	free(messages);
}

/* Returns whether it was a complaint. */
static bool end_line(struct syscalls *syscalls, const struct record_items *items,
		     const struct event *head, struct buffer *line)
{
	const char *text = buffer_text(line) + strspn(buffer_text(line), " \t");
	struct value values[MESSAGE_SLOTS] = { 0 };

	buffer_clear(line);
	if (!line_is_complaint(text))
		return false;
	values[MESSAGE_LINE] =
		value_string(VALUE_STRING, source_string(&syscalls->source, text, strlen(text)));
	values[MESSAGE_ALL_MUTED] = value_number(VALUE_BOOL, syscalls->messages->is_all_muted);
	if (items->file[0]) {
		format_file(&syscalls->text, items->file[0]);
		values[MESSAGE_FILE] = value_string(VALUE_STRING, events_take_text(syscalls));
	}
	causes_emit(syscalls, head, values, MESSAGE_SLOTS, NULL, NULL);
	return true;
}

void messages_handle(struct syscalls *syscalls, const struct record_items *items,
		     struct event *head)
{
	struct messages *messages = messages_of(syscalls);
	struct open_line *line = &messages->lines[(unsigned int)head->task->tid % OPEN_LINES];
	int fd = (int)items->record->args[0], sent = 0;

	head->type = messages->type;
	head->flags = EVENT_QUIET;
	if (line->tid != head->task->tid || line->fd != fd)
		buffer_clear(&line->text);
	line->tid = head->task->tid;
	line->fd = fd;
	for (size_t i = 0; i < CALL_ARGUMENTS; i++) {
		const struct item *piece = items->memory[i];

		for (size_t at = 0; piece && at < piece->length && sent < LINES_OF_ONE_WRITE;
		     at++) {
			char c = item_data(piece)[at];

			if (c == '\n' || c == '\r' || !c)
				sent += end_line(syscalls, items, head, &line->text);
			else if (line->text.length < LONGEST_LINE)
				buffer_add_char(&line->text, c);
		}
		if (piece && piece->flags & ITEM_CUT)
			sent += end_line(syscalls, items, head, &line->text);
	}
	/* A message to syslog has no line end. */
	if (fd > 2)
		end_line(syscalls, items, head, &line->text);
}
