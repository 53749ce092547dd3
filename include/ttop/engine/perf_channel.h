/*
 * One perf ring for each CPU, drained by the loop, and the events that write into them. A channel
 * is opened, changed and closed on the control thread, outside capture.
 */
#pragma once

#include <ttop/engine/source.h>
#include <ttop/kernel/perf.h>

struct perf_channel;
/* One event, opened for every CPU and every thread of the target. */
struct perf_watch;

/* The callbacks run in capture. */
struct perf_channel_options {
	size_t ring_bytes; /* for each CPU, at most; 0 for --buffer */
	void *context;
	void (*on_sample)(void *context, void *watch_tag, const struct perf_sample *sample);
	/* Optional: records that are neither samples nor losses. */
	void (*on_record)(void *context, const struct perf_event_header *record);
	/* Losses become gaps of this source, also those that are only known at the end... */
	struct source *source;
	/* ...or, without a source, go here. Optional. */
	void (*on_lost)(void *context, uint64_t time_ns, int cpu, uint64_t count);
	bool is_urgent;	      /* a few records wake capture, which costs CPU time */
	bool can_wait;	      /* after a silence, a few records may wait for half a second */
	bool ignore_cpu_list; /* cover all CPUs whatever -C says */
};

enum perf_scope {
	PERF_SCOPE_TARGET,    /* the target's threads and their offspring, or the whole system */
	PERF_SCOPE_PROCESSES, /* the same, with the other threads of their processes */
	PERF_SCOPE_CPUS,      /* each CPU, whatever the target: for BPF output */
};

struct perf_watch_options {
	/*
	 * The channel adds PERF_SAMPLE_COMMON, the clock, inheritance, enabling at the command's
	 * exec, and the cgroup if the target is narrowed by one. A sample_period of 0 means 1.
	 */
	struct perf_event_attr attr;
	enum perf_scope scope;
	const char *filter; /* a tracepoint filter, or NULL */
	const char *what;   /* for errors: "page faults" */
	void *tag;
	bool is_uprobe;
	int bpf_program; /* if above 0, a BPF program that filters the samples */
};

struct perf_channel *perf_channel_open(struct engine *engine,
				       const struct perf_channel_options *options,
				       struct error *err);
/* Stops all its watches from writing. */
void perf_channel_disable(struct perf_channel *channel);
/* Closes the watches that are left. NULL is fine. */
void perf_channel_close(struct perf_channel *channel);
/* Keeps its uprobes in the target's descendants; call it a few times a second. NULL is fine. */
void perf_channel_anchor_uprobes(struct perf_channel *channel);
size_t perf_channel_ring_bytes(const struct perf_channel *channel);

/* The watch is enabled. On failure errno is the kernel's reason. */
struct perf_watch *perf_watch_open(struct perf_channel *channel,
				   const struct perf_watch_options *options, struct error *err);
/* Its records are all handled before this returns. NULL is fine. */
void perf_watch_close(struct perf_watch *watch);
/* Any thread may call this, in capture or outside. */
void perf_watch_set_enabled(struct perf_watch *watch, bool enabled);
/*
 * For a tracepoint or probe: runs a BPF program before each hit of any task, until the watch is
 * closed. False if the kernel refuses it.
 */
bool perf_watch_run_program(struct perf_watch *watch, int program);
/* For PERF_SCOPE_CPUS: the descriptor on @cpu, or -1. */
int perf_watch_fd(const struct perf_watch *watch, int cpu);

/* Asks @attr for kernel callchain, user registers and @stack_bytes of stack, with callchains on. */
void perf_attr_want_callchains(struct engine *engine, struct perf_event_attr *attr,
			       uint32_t stack_bytes);
/* In capture: the thread of a sample, with the sample's cgroup noted. */
struct thread *perf_sample_thread(struct engine *engine, const struct perf_sample *sample);
