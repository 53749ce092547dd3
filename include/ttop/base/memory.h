/* Allocation that cannot fail: without memory, ttop cleans up and exits. */
#pragma once

#include <stdlib.h>
#include <ttop/base/macros.h>

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

void *xmalloc(size_t bytes) ALLOCATES;
void *xcalloc(size_t count, size_t size) ALLOCATES;
void *xrealloc(void *memory, size_t bytes) ALLOCATES;
char *xstrdup(const char *text) ALLOCATES;
char *xstrndup(const char *text, size_t length) ALLOCATES;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) ALLOCATES;

/* One zeroed object. */
#define xnew(type) ((type *)xcalloc(1, sizeof(type)))
