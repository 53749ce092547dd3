/* A source turns kernel records into events. It never prints or draws. */
#pragma once

#include <ttop/base/error.h>
#include <ttop/callchain/stack.h>
#include <ttop/event/event.h>
#include <ttop/process/threads.h>

/* In the order of the panes. Recordings store these numbers. */
enum source_id {
	SOURCE_SYSCALLS,
	SOURCE_PROBES,
	SOURCE_FUNCTIONS,
	SOURCE_FAULTS,
	SOURCE_COUNTERS,
	SOURCE_COUNT,
};

struct engine;
struct perf_sample;
struct trace_info;

/* Embed it in the source's own state. It lives as long as the engine. */
struct source {
	const struct source_class *class;
	struct engine *engine;
};

struct source_class {
	enum source_id id;
	const char *name; /* "syscalls" */
	/* Optional: the kind of event that has "args" in JSON even when there are none. */
	const char *kind_with_args;

	/*
	 * Touches no kernel state, and is called for every source at start-up. @config is the
	 * source's own type, or NULL for the screen's defaults; it outlives the source.
	 */
	struct source *(*alloc)(struct engine *engine, const void *config);
	void (*free)(struct source *source);

	/*
	 * On the control thread, without the capture lock; they may take their time. A source is
	 * started again after the target has changed. A failed start leaves nothing behind.
	 * Stopping is: disable(), the loop handles what is left, stop().
	 */
	int (*start)(struct source *source, struct error *err);
	void (*disable)(struct source *source);
	void (*stop)(struct source *source);

	/*
	 * Optional, on the control thread: a cheap watch for what must not be missed. It is kept on
	 * the screen, over a command that ttop started, whenever the source is off. Meanwhile the
	 * source gets the callbacks below, and may emit. A failure is ignored.
	 */
	int (*watch_while_off)(struct source *source, struct error *err);
	void (*unwatch)(struct source *source);
	/* Optional, on any thread: its configuration in one line, for a recording's head. */
	void (*describe)(struct source *source, struct buffer *out);

	/* Optional; with the capture lock, while the source runs. */
	void (*after_round)(struct source *source, uint64_t handled_ns); /* every 25 ms at least */
	void (*thread_changed)(struct source *source, enum thread_change change,
			       struct thread *thread, struct thread *parent, uint64_t time_ns);

	/* These see only the event, on any thread: they serve recordings too. */

	/* Batch text, with the final newline. Shared code writes gaps. */
	void (*format_text)(struct buffer *out, const struct event *event,
			    const struct trace_info *info);
	/* Optional: the lines of the callchain after it, if not the usual ones. */
	void (*format_stack)(struct buffer *out, const struct event *event,
			     const struct trace_info *info);
	/* Or only the indent of the usual ones, if not the default. */
	size_t stack_indent;
	/* One line without time or task, such as "openat(...) = -1 ENOENT". */
	void (*format_summary)(struct buffer *out, const struct event *event);
};

/* The rest needs the capture lock, which every callback from the loop has. */

/* A string for a value. Valid until the end of the round, and beyond with a reference. */
const struct string *source_string(struct source *source, const void *bytes, size_t length);

/*
 * Applies the target's narrowing, and leaves out ttop itself. Ask before any costly decoding; a
 * refused event is counted as filtered.
 */
bool source_wants(struct source *source, struct thread *thread, int cpu);

/*
 * The callchain of kernel addresses (perf's context markers are skipped) and then of @user, cut at
 * --max-stack. Without @user it ends with @end_without_user. NULL when callchains are off.
 */
const struct stack *source_unwind(struct source *source, struct thread *thread,
				  const uint64_t *kernel, size_t kernel_count,
				  const struct user_stack *user, enum stack_end end_without_user);
/* The same, from a sample's callchain, registers and stack. */
const struct stack *source_unwind_sample(struct source *source, struct thread *thread,
					 const struct perf_sample *sample);

/* Stores an event, with references of its own and its order. False if it was counted as lost. */
bool source_emit(struct source *source, const struct event *head, const struct value *values,
		 size_t count);
/* Marks a gap. @remedy names what would help, such as "raise --buffer". */
void source_emit_lost(struct source *source, uint64_t time_ns, int cpu, uint64_t count,
		      const char *remedy);
/* Counts events that passed the kernel's filter and that the source then dropped on purpose. */
void source_count_filtered(struct source *source, uint64_t count);
