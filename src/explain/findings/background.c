#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/callchain/stack.h>
#include <ttop/explain/background.h>

static const char *missing_path(const struct event *event)
{
	const char *error = value_text(event_role(event, ROLE_ERRNO));

	return error && !strcmp(error, "ENOENT") ? value_text(event_role(event, ROLE_SUBJECT)) :
						   NULL;
}

bool path_is_optional_file(const char *path)
{
	static const char *const parts[] = { "/lib/locale/", "/share/locale", "/LC_MESSAGES/",
					     "/gconv/",	     "/nscd/socket",  "/etc/ld.so.",
					     "/etc/ld-musl-" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(path, parts[i]))
			return true;
	return false;
}

bool failure_is_optional_file(const struct event *event)
{
	const char *path = missing_path(event);

	return path && path_is_optional_file(path);
}

bool failure_is_dot_file(const struct event *event)
{
	const char *path = missing_path(event);

	if (path && !strncmp(path, "/home/", strlen("/home/")))
		return !strncmp(strchrnul(path + strlen("/home/"), '/'), "/.", 2);
	return path && !strncmp(path, "/root/.", strlen("/root/."));
}

static bool is_of_loader(const struct location *location)
{
	const char *file = path_basename(location->object ?: "");

	return starts_with(file, "ld-linux") || starts_with(file, "ld-2.");
}

static bool is_in_loader(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (!stack->frames[i].location->kernel)
			return is_of_loader(stack->frames[i].location);
	return false;
}

bool failure_is_in_constructor(const struct event *event)
{
	const struct stack *stack = event->stack;

	return stack && stack->depth && !is_in_loader(stack) &&
	       is_of_loader(stack->frames[stack->depth - 1].location);
}

bool failure_is_library_try(const struct event *event)
{
	const char *path = missing_path(event);
	const char *suffix = path ? strstr(path_basename(path), ".so") : NULL;

	if (path && strstr(path, "/glibc-hwcaps/"))
		return true;
	if (suffix && !event->stack)
		return !suffix[3] || suffix[3] == '.';
	return path && is_in_loader(event->stack);
}
