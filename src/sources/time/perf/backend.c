/*
 * Without BPF. perf's switch records time each wait, and tell a sleep from a preemption. They do
 * not say when a sleeper was woken, so its wait for a CPU counts as part of the sleep. A sample at
 * each switch gives the stack.
 */
#include <errno.h>
#include <ttop/base/hash.h>
#include <ttop/engine/perf_channel.h>

#include "src/sources/time/state.h"

/* perf's copy takes its full size in the ring, at every switch. */
#define SWITCH_STACK_BYTES (8 * KIB)
#define SAMPLE_STACK_BYTES (32 * KIB)
#define ENDED_SLOTS 1024

struct switch_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time_ns;
};

struct thread_clock {
	pid_t pid;
	int cpu;
	uint64_t since_ns, quantum_ns;
	enum thread_state state;
	const struct stack *stack; /* where it is about to leave its CPU, or has left it */
	struct {
		uint64_t ns, count;
	} unsent[STATE_COUNT];
};

struct perf_backend {
	struct time_backend backend;
	struct time_source *time;
	struct perf_channel *channel;
	uint64_t stop_ns;

	/* In capture. */
	struct map clocks; /* by tid */
	/* Events for a whole CPU go on after a thread's exit record, which must not revive it. */
	pid_t ended[ENDED_SLOTS];
};

/* The tags of the two watches. */
static char at_switch, at_tick;

static struct perf_backend *perf_of(struct time_backend *backend)
{
	return container_of(backend, struct perf_backend, backend);
}

/* False also for the idle task, and for one that has no number here. */
static bool lives(const struct perf_backend *perf, pid_t pid, pid_t tid)
{
	return pid > 0 && tid > 0 && perf->ended[tid % ENDED_SLOTS] != tid;
}

static void clock_free(void *memory)
{
	struct thread_clock *clock = memory;

	if (clock)
		shared_put(clock->stack);
	free(clock);
}

/* @state and @since_ns are for a thread that has no clock yet. */
static struct thread_clock *clock_of(struct perf_backend *perf, struct thread *thread,
				     enum thread_state state, uint64_t since_ns)
{
	struct thread_clock *clock = map_get(&perf->clocks, thread_tid(thread));

	if (clock)
		return clock;
	clock = xnew(struct thread_clock);
	*clock = (struct thread_clock){ thread_pid(thread), -1, since_ns,
					time_quantum_ns(perf->time), state };
	map_put(&perf->clocks, thread_tid(thread), clock);
	return clock;
}

static uint64_t advance(struct thread_clock *clock, uint64_t now_ns)
{
	uint64_t ns = now_ns - MIN(clock->since_ns, now_ns);

	clock->since_ns = now_ns;
	return ns;
}

/* Completes @span with what is unsent of its state. */
static void take_unsent(struct thread_clock *clock, struct span *span)
{
	span->duration_ns = clock->unsent[span->state].ns;
	span->count = clock->unsent[span->state].count;
	clock->unsent[span->state].ns = clock->unsent[span->state].count = 0;
}

static void on_sample(void *context, void *tag, const struct perf_sample *sample)
{
	struct perf_backend *perf = context;
	struct time_source *time = perf->time;
	struct span span = { .end_ns = sample->time_ns,
			     .duration_ns = time_period_ns(time),
			     .cpu = sample->cpu };

	if (!lives(perf, sample->pid, sample->tid))
		return;
	span.thread = perf_sample_thread(time->source.engine, sample);
	if (!time->config.on_cpu_only) {
		struct thread_clock *clock =
			clock_of(perf, span.thread, STATE_RUNNING, time->start_ns);

		clock->cpu = sample->cpu;
		if (tag == &at_switch) {
			shared_put(clock->stack);
			clock->stack = shared_get(
				source_unwind_sample(&time->source, span.thread, sample));
			return;
		}
		if (clock->state != STATE_RUNNING)
			return;
		clock->unsent[STATE_RUNNING].ns += advance(clock, sample->time_ns);
		take_unsent(clock, &span);
	}
	if (!time_wants(time, &span))
		return;
	span.stack = source_unwind_sample(&time->source, span.thread, sample);
	time_emit(time, &span);
}

/* Short waits are summed as the BPF program does it. */
static void end_wait(struct perf_backend *perf, struct thread *thread, uint64_t now_ns)
{
	struct time_source *time = perf->time;
	struct thread_clock *clock = clock_of(perf, thread, STATE_SLEEPING, time->start_ns);
	struct span span = { thread,
			     clock->stack,
			     now_ns,
			     .cpu = clock->cpu,
			     .state = clock->state,
			     .is_older = clock->since_ns == time->start_ns };

	span.duration_ns = advance(clock, now_ns);
	clock->state = STATE_RUNNING;
	/* The record of its leaving was lost. */
	if (span.state == STATE_RUNNING)
		return;
	if (span.duration_ns < time->config.shortest_ns) {
		clock->unsent[span.state].ns += span.duration_ns;
		clock->unsent[span.state].count++;
		if (clock->unsent[span.state].ns < clock->quantum_ns)
			return;
		take_unsent(clock, &span);
		span.is_older = false;
		clock->quantum_ns =
			time_quantum_ns(time) + hash_add(0, now_ns) % time_quantum_ns(time);
	}
	if (time_wants(time, &span))
		time_emit(time, &span);
}

static void on_record(void *context, const struct perf_event_header *header)
{
	const struct switch_record *record = (const void *)header;
	struct perf_backend *perf = context;
	struct thread_clock *clock;
	struct thread *thread;

	/* A record for a whole CPU begins with the other task's ids. */
	if (header->type == PERF_RECORD_SWITCH_CPU_WIDE)
		record = (const void *)(header + 1);
	else if (header->type != PERF_RECORD_SWITCH)
		return;
	if (!lives(perf, (pid_t)record->pid, (pid_t)record->tid))
		return;
	thread = threads_find(engine_threads(perf->time->source.engine), (pid_t)record->pid,
			      (pid_t)record->tid);
	if (!(header->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		end_wait(perf, thread, record->time_ns);
		return;
	}
	clock = clock_of(perf, thread, STATE_RUNNING, perf->time->start_ns);
	if (clock->state == STATE_RUNNING && !perf->time->config.waits_only)
		clock->unsent[STATE_RUNNING].ns += advance(clock, record->time_ns);
	clock->since_ns = record->time_ns;
	clock->state = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? STATE_RUNNABLE :
									    STATE_SLEEPING;
}

static void emit_rest(struct perf_backend *perf, struct thread *thread, struct thread_clock *clock,
		      uint64_t now_ns)
{
	struct span span = { thread, .end_ns = now_ns, .cpu = clock->cpu, .is_rest = true };

	if (clock->state == STATE_RUNNING && !perf->time->config.waits_only)
		clock->unsent[STATE_RUNNING].ns += advance(clock, now_ns);
	for (span.state = 0; span.state < STATE_COUNT; span.state++) {
		take_unsent(clock, &span);
		if (span.duration_ns && time_wants(perf->time, &span))
			time_emit(perf->time, &span);
	}
}

static void thread_changed(struct time_backend *backend, enum thread_change change,
			   struct thread *thread, uint64_t time_ns)
{
	struct perf_backend *perf = perf_of(backend);
	pid_t *ended = &perf->ended[(uint32_t)thread_tid(thread) % ENDED_SLOTS];
	struct thread_clock *clock;

	if (perf->time->config.on_cpu_only)
		return;
	if (change == THREAD_EXITED || *ended == thread_tid(thread))
		*ended = change == THREAD_EXITED ? thread_tid(thread) : 0;
	if (change == THREAD_EXECUTED) {
		clock_of(perf, thread, STATE_RUNNING, time_ns);
		return;
	}
	clock = map_remove(&perf->clocks, thread_tid(thread));
	if (change == THREAD_FORKED)
		clock_of(perf, thread, STATE_RUNNABLE, time_ns);
	else if (clock)
		emit_rest(perf, thread, clock, time_ns);
	clock_free(clock);
}

struct clock_query {
	struct perf_backend *perf;
	pid_t tid;
	uint64_t since_ns;
};

static void find_since(void *context)
{
	struct clock_query *query = context;
	const struct thread_clock *clock = map_get(&query->perf->clocks, query->tid);

	query->since_ns = clock && clock->state != STATE_RUNNING ? clock->since_ns : 0;
}

static uint64_t waiting_since(struct time_backend *backend, pid_t tid)
{
	struct clock_query query = { perf_of(backend), tid };

	capture_call(query.perf->time->source.engine, find_since, &query);
	return query.since_ns;
}

static void disable(struct time_backend *backend)
{
	perf_channel_disable(perf_of(backend)->channel);
	perf_of(backend)->stop_ns = monotonic_ns();
}

static void emit_rests(void *context)
{
	struct perf_backend *perf = context;
	struct threads *threads = engine_threads(perf->time->source.engine);

	map_for_each(entry, &perf->clocks) {
		struct thread_clock *clock = entry->value;

		emit_rest(perf, threads_find(threads, clock->pid, (pid_t)entry->key), clock,
			  perf->stop_ns ?: clock->since_ns);
	}
	map_free(&perf->clocks, clock_free);
}

static void close_backend(struct time_backend *backend)
{
	struct perf_backend *perf = perf_of(backend);

	perf_channel_close(perf->channel);
	capture_call(perf->time->source.engine, emit_rests, perf);
	free(perf);
}

/* An ordinary user may be allowed to watch only what happens in user mode. */
static int watch(struct perf_backend *perf, struct perf_watch_options *options, struct error *err)
{
	if (perf_watch_open(perf->channel, options, err))
		return 0;
	if (errno != EACCES)
		return -1;
	options->attr.exclude_kernel = 1;
	options->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	return perf_watch_open(perf->channel, options, err) ? 0 : -1;
}

static int add_watches(struct perf_backend *perf, struct error *err)
{
	struct time_source *time = perf->time;
	struct engine *engine = time->source.engine;
	struct perf_watch_options ticks = { .attr = { .type = PERF_TYPE_SOFTWARE,
						      .config = PERF_COUNT_SW_CPU_CLOCK,
						      .sample_period = time_period_ns(time),
						      .exclude_idle = 1 },
					    .what = "the CPU clock",
					    .tag = &at_tick };
	struct perf_watch_options switches = { .attr = { .type = PERF_TYPE_SOFTWARE,
							 .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
							 .context_switch = 1 },
					       .what = "context switches",
					       .tag = &at_switch };

	perf_attr_want_callchains(engine, &ticks.attr, SAMPLE_STACK_BYTES);
	perf_attr_want_callchains(engine, &switches.attr, SWITCH_STACK_BYTES);
	/* The scheduler's own frames would be the same in every wait. */
	switches.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	capture_set(engine, time->start_ns, monotonic_ns());
	if (!time->config.on_cpu_only && watch(perf, &switches, err))
		return -1;
	return time->config.waits_only ? 0 : watch(perf, &ticks, err);
}

struct time_backend *time_perf_open(struct time_source *time, struct error *err)
{
	struct perf_backend *perf = xnew(struct perf_backend);
	const struct perf_channel_options channel = { .context = perf,
						      .on_sample = on_sample,
						      .on_record = on_record,
						      .source = &time->source };

	perf->backend = (struct time_backend){ .disable = disable,
					       .close = close_backend,
					       .waiting_since = waiting_since,
					       .thread_changed = thread_changed };
	perf->time = time;
	perf->channel = perf_channel_open(time->source.engine, &channel, err);
	if (perf->channel && !add_watches(perf, err))
		return &perf->backend;
	close_backend(&perf->backend);
	return NULL;
}
