/* Errors travel up as values. The text says what failed, why, and what to do. */
#pragma once

#include <ttop/base/macros.h>

#define EXIT_USAGE 2

struct error {
	char text[640];
	int status; /* the exit status that this error calls for */
};

void error_format(struct error *err, int status, const char *format, ...) PRINTF_LIKE(3);

/* Returns -1. As a function, it draws no warning when its value is unused. */
static inline int error_result(void)
{
	return -1;
}

/* Both yield -1. The arguments may include the error's own text, to add context to it. */
#define error_set(err, ...) (error_format(err, 1, __VA_ARGS__), error_result())
#define error_usage(err, ...) (error_format(err, EXIT_USAGE, __VA_ARGS__), error_result())
