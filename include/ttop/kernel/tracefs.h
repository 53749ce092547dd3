/*
 * The kernel's tracing files. Paths are relative to the root of tracefs. Any thread may use a
 * handle. (The names begin with "tracing", since libtracefs has taken "tracefs".)
 */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/error.h>
#include <ttop/base/vector.h>

struct tep_event;
struct tep_handle;
struct tracing;

/* Uses a mount that exists, or else a detached one that nobody else sees. NULL sets @err. */
struct tracing *tracing_open(struct error *err);
/* Runs the cleanups that are left, latest first. NULL is fine. */
void tracing_close(struct tracing *tracing);

enum tracing_feature {
	TRACING_EVENTS,
	TRACING_INSTANCES,
	TRACING_KPROBES,
	TRACING_UPROBES,
	TRACING_EPROBES,
	TRACING_SYNTHETIC_EVENTS,
	TRACING_HIST_TRIGGERS,
	TRACING_FUNCTIONS,
	TRACING_FUNCTION_GRAPH,
	TRACING_PIPES, /* reading an instance's records, which name tasks by the host's pids */
};

/* Fails, with cause and remedy, if this kernel or this user cannot use it. It changes nothing. */
int tracing_require(struct tracing *tracing, enum tracing_feature feature, struct error *err);
/* The same, without a handle. */
int tracing_check(enum tracing_feature feature, struct error *err);
/* "cannot @what: " and the cause and remedy of the errno @cause. Returns -1 and keeps errno. */
int tracing_explain(struct error *err, int cause, const char *what);

/* These four return -1 or false with errno set, and the others leave the kernel's errno too. */
int tracing_open_file(struct tracing *tracing, const char *path, int flags);
bool tracing_has(struct tracing *tracing, const char *path);
/* Replaces @out with the whole file. */
int tracing_read(struct tracing *tracing, struct buffer *out, const char *path_format, ...)
	PRINTF_LIKE(3);
/* Adds the names of the directories in @path. */
int tracing_list(struct tracing *tracing, const char *path, struct name_list *names);

/* What the kernel said about a line that it refused. */
struct tracing_refusal {
	int cause;	   /* errno */
	char message[256]; /* from error_log; empty if the kernel logged nothing */
	int column;	   /* the byte of the line that is at fault; -1 if unknown */
};

/* Adds one line, and never truncates. A line break in @line is refused. @refusal may be NULL. */
int tracing_append(struct tracing *tracing, const char *path, const char *line,
		   struct tracing_refusal *refusal, struct error *err);
/* Replaces a setting. Refused for the files that define events, which it would empty. */
int tracing_set(struct tracing *tracing, const char *path, const char *value, struct error *err);

/* A tracepoint's or dynamic event's id for perf_event_attr.config, or -1. */
int tracing_event_id(struct tracing *tracing, const char *system, const char *name,
		     struct error *err);
/* An empty set of formats for this machine. Release it with tep_free(). */
struct tep_handle *tracing_formats_alloc(void);
/* Replaces @out with the text of an event's format. */
int tracing_read_format(struct tracing *tracing, const char *system, const char *name,
			struct buffer *out, struct error *err);
/* Parses such a text into @formats, which owns the result. NULL if it has no fields to use. */
struct tep_event *tracing_parse_format(struct tep_handle *formats, const char *system,
				       const char *text, size_t length);
/* Parses one event's format into @formats, which owns the result. NULL sets @err. */
struct tep_event *tracing_load_format(struct tracing *tracing, struct tep_handle *formats,
				      const char *system, const char *name, struct error *err);

/*
 * libtracefs and libtraceevent's parsers keep unlocked global state, and libtracefs mounts tracefs
 * unasked. Call them only between these two, which point it at this handle. They nest.
 */
void tracing_library_enter(struct tracing *tracing);
void tracing_library_leave(void);
