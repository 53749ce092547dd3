/*
 * The latest raw stacks, in a ring of fixed size. They are kept apart from the events, which are
 * much smaller and stay much longer. It has a lock of its own, since the screen reads it.
 */
#pragma once

#include <pthread.h>
#include <ttop/base/buffer.h>

/* Zero it, and set the capacity. */
struct stack_log {
	size_t capacity;
	char *ring;
	uint64_t written;
	pthread_mutex_t lock;
};

/* Returns the number by which it is found. */
uint64_t stack_log_add(struct stack_log *log, const void *bytes, size_t size);
/* Appends to @out; false if newer ones have taken its place. */
bool stack_log_read(struct stack_log *log, uint64_t number, struct buffer *out);
void stack_log_free(struct stack_log *log);
