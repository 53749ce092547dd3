/* Turns events into the bytes of one recording. It does no input or output. */
#pragma once

#include <ttop/event/trace_info.h>

struct recording_writer;

/* Adds the preamble and a block with @head to @out, where all later blocks go too. */
struct recording_writer *recording_writer_alloc(struct buffer *out, const struct buffer *head);
void recording_writer_free(struct recording_writer *writer);

struct event;

/*
 * False if the finished recording would exceed @max_bytes with this event, unless it is the first.
 * Then only recording_writer_finish() may follow.
 */
bool recording_writer_add(struct recording_writer *writer, const struct event *event,
			  uint64_t max_bytes);
/* Closes the blocks that are under way. */
void recording_writer_flush(struct recording_writer *writer);
/* @filtered is what the run left out. */
void recording_writer_finish(struct recording_writer *writer, uint64_t filtered);
