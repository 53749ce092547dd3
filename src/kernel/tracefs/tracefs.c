/* Reading and writing the files of tracefs. */
#include "tracefs_private.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <unistd.h>

int tracing_open_file(struct tracing *tracing, const char *path, int flags)
{
	return openat(tracing->root, path, flags | O_CLOEXEC);
}

bool tracing_has(struct tracing *tracing, const char *path)
{
	return !faccessat(tracing->root, path, F_OK, 0);
}

int tracing_read(struct tracing *tracing, struct buffer *out, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	return file_read(out, 256 * MIB, "/proc/self/fd/%d/%s", tracing->root, path);
}

int tracing_list(struct tracing *tracing, const char *path, struct name_list *names)
{
	int fd = tracing_open_file(tracing, path, O_RDONLY | O_DIRECTORY);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (!directory) {
		file_close(&fd);
		return -1;
	}
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			name_list_add(names, entry->d_name);
	closedir(directory);
	return 0;
}

int tracing_write(const struct tracing *tracing, const char *path, int flags, const char *text)
{
	int fd = openat(tracing->root, path, O_WRONLY | O_CLOEXEC | flags);
	int result = fd < 0 ? -1 : 0;

	/* The filter files take one word at a time. No retry on EINTR: it is a refusal here. */
	for (size_t left = strlen(text); left && !result;) {
		ssize_t written = write(fd, text, left);

		if (written <= 0) {
			result = -1;
		} else {
			text += written;
			left -= written;
		}
	}

	int cause = errno;

	file_close(&fd);
	errno = cause;
	return result;
}

/* An instance has a log of its own. */
static void read_error_log(struct tracing *tracing, const char *path, struct buffer *out)
{
	static const char instances[] = "instances/";
	size_t prefix = 0;

	if (starts_with(path, instances))
		prefix = strlen(instances) + strcspn(path + strlen(instances), "/") + 1;
	tracing_read(tracing, out, "%.*serror_log", (int)prefix, path);
}

/*
 * An entry is "[TIME] PLACE: error: MESSAGE", "  Command: TEXT" and a line with a caret. TEXT can
 * be a part of the line that was written.
 */
static void parse_last_error(char *log, const char *line, struct tracing_refusal *refusal)
{
	static const char error_label[] = ": error: ", command_label[] = "  Command: ";
	char *entry = log;

	for (char *next; (next = strstr(entry, "\n["));)
		entry = next + 1;

	const char *message = strstr(strsep(&entry, "\n"), error_label);
	const char *command = strsep(&entry, "\n");
	const char *caret = entry ? strchr(entry, '^') : NULL;

	if (message)
		snprintf(refusal->message, sizeof(refusal->message), "%s",
			 message + strlen(error_label));
	if (!caret || !starts_with(command, command_label))
		return;

	const char *part = strstr(line, command + strlen(command_label));
	ptrdiff_t column = (part ? part - line : 0) + (caret - entry) - strlen(command_label);

	refusal->column = (int)CLAMP(column, 0, (ptrdiff_t)strlen(line));
}

static int explain_write(struct error *err, const char *path, const char *text,
			 const struct tracing_refusal *refusal)
{
	char what[400];

	snprintf(what, sizeof(what), "write '%.200s' to %s", text, path_basename(path));
	if (refusal->message[0])
		error_set(err, "the kernel refused '%.300s': %s", text, refusal->message);
	else
		tracing_explain(err, refusal->cause, what);
	errno = refusal->cause;
	return -1;
}

int tracing_append(struct tracing *tracing, const char *path, const char *line,
		   struct tracing_refusal *refusal, struct error *err)
{
	struct tracing_refusal unwanted;
	size_t line_break = strcspn(line, "\r\n");

	refusal = refusal ? refusal : &unwanted;
	*refusal = (struct tracing_refusal){ .column = -1 };
	if (line[line_break]) {
		*refusal = (struct tracing_refusal){ EINVAL, "Line break", (int)line_break };
		errno = EINVAL;
		return error_usage(err, "a line for %s must not hold a line break", path);
	}

	struct buffer before = { 0 }, after = { 0 };
	char *whole = xasprintf("%s\n", line);

	/* Not every refusal is logged, so the last entry may be an old one. */
	read_error_log(tracing, path, &before);

	int result = tracing_write(tracing, path, O_APPEND, whole);

	if (result) {
		refusal->cause = errno;
		read_error_log(tracing, path, &after);
		if (strcmp(before.data, after.data))
			parse_last_error(after.data, line, refusal);
	}
	free(whole);
	buffer_free(&before);
	buffer_free(&after);
	return result ? explain_write(err, path, line, refusal) : 0;
}

int tracing_set(struct tracing *tracing, const char *path, const char *value, struct error *err)
{
	if (strstr(path, "_events") && !strchr(path, '/'))
		return error_set(err, "replacing %s would delete other people's events", path);
	if (tracing_write(tracing, path, O_TRUNC, value))
		return explain_write(err, path, value, &(struct tracing_refusal){ .cause = errno });
	return 0;
}
