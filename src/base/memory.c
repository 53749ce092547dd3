#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <ttop/base/crash.h>
#include <ttop/base/limits.h>
#include <ttop/base/memory.h>

static void *checked(void *memory)
{
	if (!memory)
		crash_exit("out of memory", limit_behind(ENOMEM) ?: "Lower --history or --buffer.");
	return memory;
}

void *xmalloc(size_t bytes)
{
	return checked(malloc(MAX(bytes, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *memory, size_t bytes)
{
	return checked(realloc(memory, MAX(bytes, 1)));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}
