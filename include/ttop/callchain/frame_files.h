/*
 * What the target's file system says about a frame. Its names come from the target or from a
 * recording, so files are read in the target's root and with no more rights than its user has.
 *
 * These calls may hang, and leave the calling thread with that user's rights: give each a thread.
 */
#pragma once

#include <ttop/callchain/stack.h>
#include <ttop/process/task.h>

/* A line of an event's callchain. */
struct frame_query {
	const struct task *task; /* may be NULL */
	const struct stack *stack;
	struct stack_line line;
	uint64_t time_ns;
	bool recorded; /* then all of it is hearsay, and only what anyone may read is read */
};

/* Fills @path and @text with the line's source file. If that is refused, @path alone. */
void frame_read_source(const struct frame_query *query, struct buffer *path, struct buffer *text);
/* The package that has the frame's object, and how to install its debug symbols, where known. */
void frame_find_package(const struct frame_query *query, struct buffer *package,
			struct buffer *advice);
