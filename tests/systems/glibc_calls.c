/* The calls of Debian's libraries that musl lacks, so that check-musl can run its build. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef fcntl64

#define RETURN_PRINTED(call)    \
	va_list args;           \
	va_start(args, format); \
	int result = call;      \
	va_end(args);           \
	return result
#define NEVER_CALLED(name) \
	void name(void)    \
	{                  \
		abort();   \
	}

int __asprintf_chk(char **out, int flag, const char *format, ...)
{
	RETURN_PRINTED(vasprintf(out, format, args));
}

int __fprintf_chk(FILE *out, int flag, const char *format, ...)
{
	RETURN_PRINTED(vfprintf(out, format, args));
}

int __printf_chk(int flag, const char *format, ...)
{
	RETURN_PRINTED(vprintf(format, args));
}

int __sprintf_chk(char *out, int flag, size_t room, const char *format, ...)
{
	RETURN_PRINTED(vsprintf(out, format, args));
}

int __snprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, ...)
{
	RETURN_PRINTED(vsnprintf(out, size, format, args));
}

int __vasprintf_chk(char **out, int flag, const char *format, va_list args)
{
	return vasprintf(out, format, args);
}

int __vdprintf_chk(int out, int flag, const char *format, va_list args)
{
	return vdprintf(out, format, args);
}

int __vfprintf_chk(FILE *out, int flag, const char *format, va_list args)
{
	return vfprintf(out, format, args);
}

int __vsprintf_chk(char *out, int flag, size_t room, const char *format, va_list args)
{
	return vsprintf(out, format, args);
}

int __vsnprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, va_list args)
{
	return vsnprintf(out, size, format, args);
}

long __fdelt_chk(long fd)
{
	return fd / 64;
}

void *__memcpy_chk(void *to, const void *from, size_t size)
{
	return memcpy(to, from, size);
}

char *__stpcpy_chk(char *to, const char *from)
{
	return stpcpy(to, from);
}

char *__strcat_chk(char *to, const char *from)
{
	return strcat(to, from);
}

char *__strcpy_chk(char *to, const char *from)
{
	return strcpy(to, from);
}

char *__strncpy_chk(char *to, const char *from, size_t size)
{
	return strncpy(to, from, size);
}

char *__realpath_chk(const char *path, char *out)
{
	return realpath(path, out);
}

int __open64_2(const char *path, int flags)
{
	return open(path, flags);
}

int fcntl64(int fd, int command, ...)
{
	va_list args;

	va_start(args, command);

	long argument = va_arg(args, long);

	va_end(args);
	return fcntl(fd, command, argument);
}

void *rawmemchr(const void *from, int byte)
{
	return memchr(from, byte, (size_t)-1 / 2);
}

NEVER_CALLED(__sched_cpualloc)
NEVER_CALLED(__sched_cpufree)
NEVER_CALLED(argp_error)
NEVER_CALLED(argp_failure)
NEVER_CALLED(error)
