/*
 * A family program makes calls and prints the lines that ttop must print for them. Whatever an
 * argument points to is static, and the program outlives the trace, so that a late read finds it.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALL(name, ...) syscall(SYS_##name, ##__VA_ARGS__)
#define ADDRESS(pointer) ((unsigned long)(pointer))

static char expected[1 << 16], cwd[1024];
static size_t expected_length;

static inline __attribute__((format(printf, 1, 0))) void add_list(const char *format, va_list args)
{
	expected_length += vsnprintf(expected + expected_length, sizeof(expected) - expected_length,
				     format, args);
}

static inline __attribute__((format(printf, 1, 2))) void add(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_list(format, args);
	va_end(args);
}

/* Expects the call that has just returned @result. Results above 4 GiB are addresses. */
static inline __attribute__((format(printf, 2, 3))) long expect(long result, const char *format,
								...)
{
	int error = errno;
	va_list args;

	va_start(args, format);
	add_list(format, args);
	va_end(args);
	if (result == -1)
		add(" = -1 %s %s\n", strerrorname_np(error), strerrordesc_np(error));
	else
		add(result >> 32 ? " = %#lx\n" : " = %ld\n", result);
	return result;
}

/* The last call had a path relative to the working directory. */
static inline void expect_cwd(void)
{
	expected_length--;
	add(" [cwd %s]\n", cwd);
}

static inline unsigned long inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_ino;
}

static void make_calls(void);

int main(void)
{
	char byte;

	if (!getcwd(cwd, sizeof(cwd)))
		return 1;
	umask(0);
	make_calls();
	if (write(1, expected, expected_length) < 0 || write(1, "end\n", 4) < 0)
		return 1;
	CALL(fsync, -4242);
	return (int)read(0, &byte, 1);
}
