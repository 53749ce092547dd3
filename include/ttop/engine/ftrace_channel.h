/*
 * The per-CPU pipes of an ftrace instance, drained by the loop, with the target applied. A channel
 * is opened, changed and closed on the control thread, outside capture.
 */
#pragma once

#include <ttop/engine/source.h>
#include <ttop/kernel/ftrace_instance.h>
#include <ttop/kernel/ftrace_queue.h>

struct ftrace_channel;

/* What the kernel confines to the target's threads and their offspring. */
enum ftrace_scope {
	FTRACE_SCOPE_EVENTS,	/* events, and so the hist triggers on them */
	FTRACE_SCOPE_FUNCTIONS, /* function tracers */
	FTRACE_SCOPE_NONE,	/* nothing: records of all tasks arrive */
};

/* The callbacks run in capture. */
struct ftrace_channel_options {
	struct source *source;
	enum ftrace_scope scope;
	size_t ring_bytes; /* for each CPU; 0 for --buffer */
	/* A kernel_stack record follows each record: you set options/stacktrace or the like. */
	bool stacks;
	const char *tracer; /* for current_tracer, which cannot change while the pipes are open */
	const struct id_list
		*tids;	  /* optional: these threads and their offspring, not the target */
	bool uncounted;	  /* a record is not one event: those from before an exec go uncounted */
	bool before_exec; /* a command's records from before its exec are wanted too */
	/* For records that belong together, since a thread can change CPUs between them. */
	bool ignore_cpu_list;
	void *context;
	/* Find the thread with threads_find_tid(), and ask source_wants(). */
	void (*on_record)(void *context, const struct ftrace_record *record);
	/* Optional: without it, losses become gaps of the source. Stack records count too. */
	void (*on_lost)(void *context, uint64_t time_ns, int cpu, uint64_t count);
};

/* Borrows @instance, and leaves it switched off. NULL sets @err. */
struct ftrace_channel *ftrace_channel_open(struct ftrace_instance *instance,
					   const struct ftrace_channel_options *options,
					   struct error *err);
/* Widens the options' @tids. */
int ftrace_channel_add_tids(struct ftrace_channel *channel, const struct id_list *tids,
			    struct error *err);
int ftrace_channel_enable(struct ftrace_channel *channel, struct error *err);
void ftrace_channel_disable(struct ftrace_channel *channel);
/* For the source's check(): marks a gap if something outside ttop has stopped the recording. */
void ftrace_channel_check(struct ftrace_channel *channel);
/* Disables it, handles the records that are left, and reports the last losses. NULL is fine. */
void ftrace_channel_close(struct ftrace_channel *channel);

/*
 * Pass on the source's thread_changed(). A command's records from before its exec are counted as
 * filtered, and this tells when that is over.
 */
void ftrace_channel_thread_changed(struct ftrace_channel *channel, enum thread_change change,
				   struct thread *thread);

#define FTRACE_OVERLOAD_S 3

/* Tells a burst from a rate that cannot be drained. A zeroed one has seen no loss. */
struct ftrace_overload {
	uint64_t losing_since_ns, last_loss_ns;
};

/* True once there have been losses in each of the last FTRACE_OVERLOAD_S seconds. */
bool ftrace_overload_note_loss(struct ftrace_overload *overload);
