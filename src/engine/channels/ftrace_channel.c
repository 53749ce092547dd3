#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/engine/for_sources.h>
#include <ttop/engine/ftrace_channel.h>
#include <ttop/engine/notices.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "src/engine/engine_private.h"
#include "src/engine/loop.h"

/* The largest sub-buffer that a kernel can be set to. */
#define PAGE_ROOM (512 * KIB)
/* Wakes the loop early enough for a burst. Below that, the loop's timer fetches records. */
#define WAKE_PERCENT "10"
/* The most pages to read in search of one record. All may hold other tasks' stacks. */
#define PAGES_PER_PEEK 256
#define MAX_THREAD_SCANS 16

struct cpu_pipe {
	struct stream stream;
	struct ftrace_channel *channel;
	struct ftrace_queue queue;
	struct ftrace_record next;
	uint64_t lost; /* reported so far */
};

struct ftrace_channel {
	struct ftrace_channel_options options;
	struct ftrace_instance *instance;
	struct engine *engine;
	VECTOR(struct cpu_pipe *) pipes;
	char *page;
	pid_t before_exec;
	atomic_bool enabled;
	const char *stopped_by; /* as of the last check; else NULL */
};

static uint64_t statistic(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

/* A page has no room for the count when it is full, but the CPU's statistics always have it. */
static void report_losses(struct cpu_pipe *pipe, uint64_t time_ns)
{
	const struct ftrace_channel_options *options = &pipe->channel->options;
	struct buffer text = { 0 };
	int cpu = pipe->next.cpu;
	char path[64];

	snprintf(path, sizeof(path), "per_cpu/cpu%d/stats", cpu);
	ftrace_instance_read(pipe->channel->instance, path, &text);

	uint64_t lost = statistic(text.data, "\noverrun:") +
			statistic(text.data, "\ncommit overrun:") +
			statistic(text.data, "\ndropped events:");

	buffer_free(&text);
	if (lost <= pipe->lost)
		return;
	if (options->on_lost)
		options->on_lost(options->context, time_ns, cpu, lost - pipe->lost);
	else
		source_emit_lost(options->source, time_ns, cpu, lost - pipe->lost,
				 "raise --buffer");
	pipe->lost = lost;
}

/* Reading can itself be traced, so it stops at records that were made after @now_ns. */
static void fill_queue(struct cpu_pipe *pipe, uint64_t now_ns)
{
	struct ftrace_channel *channel = pipe->channel;

	for (int pages = 0; pages < PAGES_PER_PEEK || !channel->enabled; pages++) {
		ssize_t size = read(pipe->stream.fd, channel->page, PAGE_ROOM);

		if (size <= 0)
			return;
		ftrace_queue_add_page(&pipe->queue, channel->page, size);
		if (pipe->queue.latest_ns > now_ns ||
		    (ftrace_queue_front(&pipe->queue, &pipe->next) && !pipe->next.awaits_stack))
			return;
	}
}

static uint64_t peek_pipe(struct stream *stream)
{
	struct cpu_pipe *pipe = container_of(stream, struct cpu_pipe, stream);
	struct ftrace_record *next = &pipe->next;

	if (ftrace_queue_front(&pipe->queue, next) && !next->awaits_stack)
		return next->time_ns;

	bool more_may_come = pipe->channel->enabled;
	uint64_t now_ns = monotonic_ns();

	fill_queue(pipe, now_ns);
	if (!ftrace_queue_front(&pipe->queue, next) ||
	    (next->awaits_stack && more_may_come &&
	     now_ns < next->time_ns + FTRACE_STACK_PATIENCE_NS))
		return STREAM_EMPTY;
	return next->time_ns;
}

static void consume_pipe(struct stream *stream)
{
	struct cpu_pipe *pipe = container_of(stream, struct cpu_pipe, stream);
	const struct ftrace_channel *channel = pipe->channel;

	if (pipe->next.is_loss)
		report_losses(pipe, pipe->next.time_ns);
	else if (!channel->before_exec || pipe->next.tid != channel->before_exec)
		channel->options.on_record(channel->options.context, &pipe->next);
	else if (!channel->options.uncounted)
		source_count_filtered(channel->options.source, 1);
	ftrace_queue_pop(&pipe->queue);
}

static const char *pid_file(bool functions)
{
	return functions ? "set_ftrace_pid" : "set_event_pid";
}

/* Adds those of @tids that are not in @written, and returns how many that were, or -1. */
static int append_tids(struct ftrace_channel *channel, const char *file, const struct id_list *tids,
		       struct id_list *written, struct error *err)
{
	struct buffer line = { 0 };
	int added = 0;

	vector_for_each(tid, tids) {
		if (id_list_has(written, *tid))
			continue;
		vector_push(written, *tid);
		/* Linux 5.10 refuses a space at the end. */
		buffer_printf(&line, "%s%d", added ? " " : "", *tid);
		added++;
	}
	if (added && ftrace_instance_append(channel->instance, file, buffer_text(&line), NULL, err))
		added = -1;
	buffer_free(&line);
	return added;
}

int ftrace_channel_add_tids(struct ftrace_channel *channel, const struct id_list *tids,
			    struct error *err)
{
	bool functions = channel->options.scope == FTRACE_SCOPE_FUNCTIONS;
	struct id_list written = { 0 };
	int added = append_tids(channel, pid_file(functions), tids, &written, err);

	vector_free(&written);
	return added < 0 ? -1 : 0;
}

/* The kernel follows the offspring of listed threads, so scan until no new one turns up. */
static int confine_to_target(struct ftrace_channel *channel, bool functions, struct error *err)
{
	const struct id_list *chosen = channel->options.tids;
	struct id_list written = { 0 };
	int added = 1;

	if (ftrace_instance_set(channel->instance,
				functions ? "options/function-fork" : "options/event-fork", "1",
				err))
		return -1;
	for (int scan = 0; added > 0 && scan < MAX_THREAD_SCANS; scan++) {
		struct id_list tids = chosen ? id_list_copy(chosen) : (struct id_list){ 0 };

		if (!chosen)
			engine_list_target_threads(channel->engine, &tids);
		added = append_tids(channel, pid_file(functions), &tids, &written, err);
		vector_free(&tids);
	}
	/* An empty list would mean every task. */
	if (added >= 0 && !written.count)
		added = error_set(err, "the target has ended: there is nothing to trace");
	vector_free(&written);
	return added < 0 ? -1 : 0;
}

/* ttop's own reads would make more records. If this fails, source_wants() drops them. */
static void leave_out_ttop(struct ftrace_channel *channel, bool functions)
{
	struct id_list tids = { 0 }, written = { 0 };
	struct error ignored;

	machine_list_ids(&tids, "/proc/self/task");
	append_tids(channel, functions ? "set_ftrace_notrace_pid" : "set_event_notrace_pid", &tids,
		    &written, &ignored);
	vector_free(&tids);
	vector_free(&written);
}

static int confine_to_cpus(struct ftrace_channel *channel, const struct id_list *cpus,
			   struct error *err)
{
	struct buffer mask = { 0 };

	for (int group = (machine_cpu_limit() - 1) / 32; group >= 0; group--) {
		uint32_t bits = 0;

		vector_for_each(cpu, cpus)
			bits |= *cpu / 32 == group ? 1u << *cpu % 32 : 0;
		buffer_printf(&mask, "%x%s", bits, group ? "," : "");
	}

	int result = ftrace_instance_set(channel->instance, "tracing_cpumask", mask.data, err);

	buffer_free(&mask);
	return result;
}

static int configure(struct ftrace_channel *channel, struct error *err)
{
	const struct ftrace_channel_options *options = &channel->options;
	const struct target *target = engine_target(channel->engine);
	size_t bytes =
		options->ring_bytes ? options->ring_bytes : engine_ring_bytes(channel->engine);
	bool functions = options->scope == FTRACE_SCOPE_FUNCTIONS;
	struct error ignored;

	if (tracing_require(ftrace_instance_tracing(channel->instance), TRACING_PIPES, err))
		return -1;
	if (ftrace_instance_resize(channel->instance, bytes, err))
		return -1;
	ftrace_instance_set(channel->instance, "buffer_percent", WAKE_PERCENT, &ignored);
	if (options->scope == FTRACE_SCOPE_NONE)
		return 0;
	/* The two ends of a synthetic event can lie on different CPUs. */
	if (functions && !options->ignore_cpu_list && target->cpus.count &&
	    confine_to_cpus(channel, &target->cpus, err))
		return -1;
	if (options->tids || !target_is_system(target))
		return confine_to_target(channel, functions, err);
	leave_out_ttop(channel, functions);
	return 0;
}

static int open_pipes(struct ftrace_channel *channel, struct error *err)
{
	struct tracing *tracing = ftrace_instance_tracing(channel->instance);
	struct ftrace_layout layout;

	if (ftrace_layout_load(&layout, tracing, channel->options.stacks, err))
		return -1;
	for (int cpu = 0, limit = machine_cpu_limit(); cpu < limit; cpu++) {
		char path[64];

		snprintf(path, sizeof(path), "per_cpu/cpu%d/trace_pipe_raw", cpu);

		int fd = ftrace_instance_open_file(channel->instance, path, O_RDONLY | O_NONBLOCK);

		if (fd < 0 && (errno == ENOENT || errno == ENODEV))
			continue;
		if (fd < 0)
			return tracing_explain(err, errno, "open an ftrace pipe");

		struct cpu_pipe *pipe = xnew(struct cpu_pipe);

		pipe->stream = (struct stream){ fd, peek_pipe, consume_pipe };
		pipe->channel = channel;
		pipe->queue.layout = layout;
		pipe->next.cpu = cpu;
		vector_push(&channel->pipes, pipe);
		loop_add_stream(channel->engine->loop, &pipe->stream);
	}
	return 0;
}

struct ftrace_channel *ftrace_channel_open(struct ftrace_instance *instance,
					   const struct ftrace_channel_options *options,
					   struct error *err)
{
	struct ftrace_channel *channel = xnew(struct ftrace_channel);

	channel->options = *options;
	channel->instance = instance;
	channel->engine = options->source->engine;
	channel->page = xmalloc(PAGE_ROOM);
	channel->before_exec = options->before_exec ? 0 : engine_waiting_command(channel->engine);
	if (!configure(channel, err) &&
	    !(options->tracer &&
	      ftrace_instance_set(instance, "current_tracer", options->tracer, err)) &&
	    !open_pipes(channel, err))
		return channel;
	ftrace_channel_close(channel);
	return NULL;
}

int ftrace_channel_enable(struct ftrace_channel *channel, struct error *err)
{
	channel->enabled = true;
	return ftrace_instance_set(channel->instance, "tracing_on", "1", err);
}

void ftrace_channel_disable(struct ftrace_channel *channel)
{
	struct error ignored;

	channel->enabled = false;
	ftrace_instance_set(channel->instance, "tracing_on", "0", &ignored);
}

static void mark_stop(void *context)
{
	const struct ftrace_channel *channel = context;

	source_emit_gap(channel->options.source, monotonic_ns(), channel->stopped_by);
}

void ftrace_channel_check(struct ftrace_channel *channel)
{
	const char *before = channel->stopped_by;
	struct buffer on = { 0 };

	channel->stopped_by = NULL;
	if (!ftrace_instance_read(channel->instance, "tracing_on", &on) && on.data[0] == '0')
		channel->stopped_by = "nothing is recorded while tracing_on is 0 in ttop's ftrace "
				      "instance: a trigger or another program has switched it off";
	else if (channel->options.tracer && machine_ftrace_is_off())
		channel->stopped_by =
			"no function is traced while the sysctl kernel.ftrace_enabled is 0";
	buffer_free(&on);
	if (!channel->enabled || !channel->stopped_by || channel->stopped_by == before)
		return;
	capture_call(channel->engine, mark_stop, channel);
	engine_notice(channel->engine, "%s", channel->stopped_by);
}

static void report_last_losses(void *pipe)
{
	report_losses(pipe, monotonic_ns());
}

void ftrace_channel_close(struct ftrace_channel *channel)
{
	if (!channel)
		return;

	struct loop *loop = channel->engine->loop;

	ftrace_channel_disable(channel);
	loop_flush(loop);
	vector_for_each(entry, &channel->pipes) {
		struct cpu_pipe *pipe = *entry;

		loop_remove_stream(loop, &pipe->stream);
		capture_call(channel->engine, report_last_losses, pipe);
		file_close(&pipe->stream.fd);
		ftrace_queue_free(&pipe->queue);
		free(pipe);
	}
	vector_free(&channel->pipes);
	free(channel->page);
	free(channel);
}

void ftrace_channel_thread_changed(struct ftrace_channel *channel, enum thread_change change,
				   struct thread *thread)
{
	if (change == THREAD_EXECUTED && thread_tid(thread) == channel->before_exec)
		channel->before_exec = 0;
}

bool ftrace_overload_note_loss(struct ftrace_overload *overload)
{
	uint64_t now_ns = monotonic_ns();

	if (now_ns - overload->last_loss_ns > NS_PER_S)
		overload->losing_since_ns = now_ns;
	overload->last_loss_ns = now_ns;
	return now_ns - overload->losing_since_ns >= FTRACE_OVERLOAD_S * NS_PER_S;
}
