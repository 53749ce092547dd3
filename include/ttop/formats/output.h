/* Buffered output to a descriptor, and the sinks that write events to it. */
#pragma once

#include <ttop/callchain/stack.h>
#include <ttop/event/sink.h>

struct output {
	int fd;
	const char *name; /* for errors; not owned */
	struct buffer pending;
	bool reader_left; /* a write failed with EPIPE */

	/* Until output_begin(). */
	bool is_untouched, is_new;
	const char *old_path;
};

/*
 * NULL or "-" is standard output. A new file is the sudo user's, with mode 0600. Closing the output
 * before it has begun leaves an existing file as it was, and removes a new one.
 */
int output_open(struct output *output, const char *path, struct error *err);
/* The same, but an existing regular file will be moved to @old_path, unless that is NULL. */
int output_open_moving(struct output *output, const char *path, const char *old_path,
		       struct error *err);
/* Truncates or moves an existing file. The first flush does it at the latest. */
int output_begin(struct output *output, struct error *err);
int output_flush(struct output *output, struct error *err);
/* Flushes if much is pending. */
int output_spill(struct output *output, struct error *err);
void output_close(struct output *output);
/* Flushes and closes. A reader that has left, as head(1) does, is no failure. */
int output_finish(struct output *output, struct error *err);
/* Turns the errno @cause of a failed write into cause and remedy. Returns -1. */
int output_explain(struct error *err, const char *name, int cause);
/* Makes a new file the property of the user behind sudo. */
void output_give_to_user(int fd);

/* The sinks borrow @output. */
struct sink *text_sink_alloc(struct output *output);
struct sink *json_sink_alloc(struct output *output);
/* @sum, which may be NULL, names the field that weighs the lines. */
struct sink *folded_sink_alloc(struct output *output, const char *sum);

/* "cat  855 [003]  6168.369657: ", as perf script begins a line. */
void text_format_origin(struct buffer *out, const struct event *event,
			const struct trace_info *info, int tid_width);
/* The variables of its frames, for variables_next(); NULL if it has none. */
const struct string *event_variables(const struct event *event);
/* "cat.c:686", or nothing. */
void text_format_source_line(struct buffer *out, const struct location_name *name);
/* A line of source code with its tabs expanded, not escaped. */
void text_format_code(struct buffer *out, const char *line, size_t length, size_t tab_width);
/* "lost 12 events on CPU 1 (raise --buffer)". @count may include earlier gaps. */
void text_format_gap(struct buffer *out, const struct event *gap, uint64_t count);
/* An event or a gap as batch text, with its callchain. */
void text_format_event(struct buffer *out, const struct event *event,
		       const struct trace_info *info);
