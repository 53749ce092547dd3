#include "subjects.h"

#include <ctype.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/process/task.h>

static void add_components(struct buffer *out, size_t start, const char *path)
{
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");

		const char *slash = memrchr(buffer_text(out) + start, '/', out->length - start);

		if (length == 2 && starts_with(path, "..") && slash && strcmp(slash, "/..")) {
			out->length = slash - out->data;
		} else if (length > 1 || (length && *path != '.')) {
			buffer_add_char(out, '/');
			buffer_add(out, path, length);
		}
	}
}

void subject_add_path(struct buffer *out, const char *path, const char *base)
{
	size_t start = out->length;

	if (*path != '/' && base && *base == '/')
		add_components(out, start, base);
	else if (*path != '/')
		buffer_add_char(out, '.');
	add_components(out, start, path);
	if (out->length == start)
		buffer_add_char(out, '/');
}

int subject_port(const char *subject)
{
	const char *colon = strrchr(subject, ':');

	if (!colon || !(isdigit((unsigned char)*subject) || *subject == '[') ||
	    !isdigit((unsigned char)colon[1]))
		return -1;

	unsigned long port = strtoul(colon + 1, NULL, 10);

	return port <= UINT16_MAX ? (int)port : -1;
}

bool subject_is_address(const char *subject)
{
	return *subject == '/' || *subject == '@' || subject_port(subject) >= 0;
}

int socket_local_port(const char *file)
{
	const char *address = strchr(file, ':');

	if (*file == '/' || !address)
		return -1;

	const char *end = strstr(address, "->") ?: address + strlen(address);
	char *local = xstrndup(address + 1, end - address - 1);
	int port = subject_port(local);

	free(local);
	return port;
}

/* Of a socket, only the protocol and the service's port say the same in the next run. */
static void add_file(struct buffer *out, const char *file)
{
	const char *arrow = strstr(file, "->");
	int local = socket_local_port(file), remote = arrow ? subject_port(arrow + 2) : -1;
	int port = remote > 0 && remote < FIRST_EPHEMERAL_PORT ? remote : local;

	buffer_add(out, file, *file == '/' ? strlen(file) : strcspn(file, ":"));
	if (*file != '/' && port > 0 && port < FIRST_EPHEMERAL_PORT)
		buffer_printf(out, " port %d", port);
}

bool subject_add(struct buffer *out, const struct event *event)
{
	const char *path = value_text(event_role(event, ROLE_PATH));
	struct value subject = event_role(event, ROLE_SUBJECT);

	if (path && *path) {
		subject_add_path(out, path, event_text(event, "cwd"));
		return *path != '/';
	}

	const char *file = event_text(event, "fd_path");
	const char *text = subject.kind == VALUE_LABELLED ? NULL : value_text(subject);
	bool is_connected =
		file && strstr(file, "->") && !matches_any(event->type->name ?: "", "connect bind");

	if (text && *text && !is_connected)
		buffer_add_text(out, text);
	else if (file)
		add_file(out, file);
	return false;
}

void subject_add_program(struct buffer *out, const struct event *event)
{
	const struct task *task = event->task;

	if (!task)
		return;

	bool is_main = task->pid == task->tid || !task->command_line;
	const char *name = is_main ? task->comm : path_basename(task->command_line->text);

	buffer_add(out, name, strnlen(name, COMM_SIZE - 1));
}

const char *subject_call_family(const struct event *event)
{
	static const char *const families[][2] = {
		{ "open", "open openat openat2 creat" },
		{ "stat", "stat lstat fstat newfstatat statx stat64 lstat64 fstat64 fstatat64" },
		{ "access", "access faccessat faccessat2" },
		{ "readlink", "readlink readlinkat" },
		{ "unlink", "unlink unlinkat rmdir" },
		{ "mkdir", "mkdir mkdirat" },
		{ "rename", "rename renameat renameat2" },
		{ "execve", "execve execveat" },
		{ "clone", "clone clone3 fork vfork" },
		{ "wait", "wait4 waitid waitpid" },
		{ "poll", "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2" },
		{ "accept", "accept accept4" },
		{ "sleep", "nanosleep clock_nanosleep" },
		{ "dup", "dup dup2 dup3" },
		{ "pipe", "pipe pipe2" },
	};
	const char *name = event->type->name ?: event->type->kind;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (matches_any(name, families[i][1]))
			return families[i][0];
	return name;
}
