/* A private ftrace instance that carries ttop's identity. Paths are relative to the instance. */
#pragma once

#include <ttop/kernel/tracefs.h>

struct ftrace_instance;

/* It starts switched off, on the monotonic clock. @purpose ends its name. NULL sets @err. */
struct ftrace_instance *ftrace_instance_create(struct tracing *tracing, const char *purpose,
					       struct error *err);
/*
 * The top-level tracer behind the same interface, for what instances cannot do. It fails if the top
 * level is in use. Changed settings are restored, after SIGKILL by the next run.
 */
struct ftrace_instance *ftrace_instance_borrow_top(struct tracing *tracing, struct error *err);
/* Whether a setting at the top level narrows what function_graph records in instances. */
bool ftrace_top_limits_graphs(struct tracing *tracing);
/* Close its files and run the cleanups of its hist triggers before. NULL is fine. */
void ftrace_instance_destroy(struct ftrace_instance *instance);

struct tracing *ftrace_instance_tracing(const struct ftrace_instance *instance);
/* The path of one of its files from the root of tracefs, for the caller to free. */
char *ftrace_instance_path(const struct ftrace_instance *instance, const char *path);

/* Sets the size of each CPU's ring. */
int ftrace_instance_resize(struct ftrace_instance *instance, size_t bytes, struct error *err);

/* These work like the tracing_*() calls of the same names, on the instance's files. */
int ftrace_instance_open_file(struct ftrace_instance *instance, const char *path, int flags);
int ftrace_instance_read(struct ftrace_instance *instance, const char *path, struct buffer *out);
int ftrace_instance_set(struct ftrace_instance *instance, const char *path, const char *value,
			struct error *err);
int ftrace_instance_append(struct ftrace_instance *instance, const char *path, const char *line,
			   struct tracing_refusal *refusal, struct error *err);
