/* What every source provides. Events point at it through their types. */
#pragma once

#include <ttop/base/error.h>
#include <ttop/callchain/stack.h>
#include <ttop/event/event.h>
#include <ttop/process/threads.h>

enum source_id {
#define SOURCE(name, id, class, subcommand, command, pane, key, title) SOURCE_##name = (id),
#include "src/sources/sources.def"
#undef SOURCE
	SOURCE_COUNT,
};

struct engine;
struct trace_info;

/* Embed it in the source's own state. It lives as long as the engine. */
struct source {
	const struct source_class *class;
	struct engine *engine;
};

struct source_class {
	enum source_id id;
	const char *name;    /* "syscalls" */
	const char *summary; /* for the --help of a default_command */
	/* Optional: the kind of event that has "args" in JSON even when there are none. */
	const char *kind_with_args;

	/*
	 * Touches no kernel state, and is called for every source at start-up. @config is the
	 * source's own type, or NULL for the screen's defaults; it outlives the source.
	 */
	struct source *(*alloc)(struct engine *engine, const void *config);
	void (*free)(struct source *source);

	/*
	 * On the control thread, outside capture; they may take their time. A source is
	 * started again after the target has changed. A failed start leaves nothing behind.
	 * Stopping is: disable(), the loop handles what is left, stop().
	 */
	int (*start)(struct source *source, struct error *err);
	void (*disable)(struct source *source);
	void (*stop)(struct source *source);

	/*
	 * Optional, on the control thread: watches cheaply for rare events, such as crashes, while
	 * the source is off. Only the screen uses it, and only on a command that ttop started. The
	 * source gets the callbacks below meanwhile, and may emit. A failure is ignored.
	 */
	int (*watch_while_off)(struct source *source, struct error *err);
	void (*unwatch)(struct source *source);
	/* Optional, on the control thread, twice a second: looks for what silences the source. */
	void (*check)(struct source *source);
	/* Optional, on any thread: its configuration in one line, for a recording's head. */
	void (*describe)(struct source *source, struct buffer *out);

	/* Optional; in capture, while the source runs. */
	void (*after_round)(struct source *source, uint64_t handled_ns); /* every 25 ms at least */
	void (*thread_changed)(struct source *source, enum thread_change change,
			       struct thread *thread, struct thread *parent, uint64_t time_ns);

	/*
	 * These see only the event, on any thread: they serve recordings too. All are optional, and
	 * the defaults list the fields.
	 */

	/* Batch text, with the final newline. Shared code writes gaps. */
	void (*format_text)(struct buffer *out, const struct event *event,
			    const struct trace_info *info);
	/* The lines of the callchain after it, if not the usual ones. */
	void (*format_stack)(struct buffer *out, const struct event *event,
			     const struct trace_info *info);
	/* Or only the indent of the usual ones, if not the default. */
	size_t stack_indent;
	/* One line without time or task, such as "openat(...) = -1 ENOENT". */
	void (*format_summary)(struct buffer *out, const struct event *event);
};

/* The source's format_summary(), or "NAME field: value, ...". */
void event_format_summary(struct buffer *out, const struct event *event);
