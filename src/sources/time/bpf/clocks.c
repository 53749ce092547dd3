/* Reads the clocks that the program keeps for each thread. */
#include <bpf/bpf.h>

#include "backend.h"

struct clock_list {
	struct time_bpf_backend *bpf;
	uint64_t *keys;
	struct thread_clock *clocks;
	uint32_t count;
};

static struct clock_list list_clocks(struct time_bpf_backend *bpf)
{
	const struct bpf_map *map = bpf->skeleton->maps.clocks;
	struct clock_list list = { bpf, .count = bpf_map__max_entries(map) };
	uint64_t position;

	list.keys = xcalloc(list.count, sizeof(*list.keys));
	list.clocks = xcalloc(list.count, sizeof(*list.clocks));
	/* Reaching the end counts as a failure. After any other, the entries stay zeroed. */
	bpf_map_lookup_batch(bpf_map__fd(map), NULL, &position, list.keys, list.clocks, &list.count,
			     NULL);
	return list;
}

static void clock_list_free(struct clock_list *list)
{
	free(list->keys);
	free(list->clocks);
}

static bool is_traced(const struct thread_clock *clock)
{
	return clock->target.role == TASK_MEMBER && clock->tid;
}

uint64_t time_bpf_waiting_since(struct time_backend *backend, pid_t tid)
{
	const struct time_bpf *skeleton = time_bpf_of(backend)->skeleton;
	uint64_t argument = (uint64_t)tid;
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = &argument,
					 .ctx_size_in = sizeof(argument) };

	if (bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.waiting_since), &run))
		return 0;
	return skeleton->bss->waiting_since_ns;
}

static void emit_span(struct time_source *time, const struct span *span)
{
	if (span->duration_ns && time_wants(time, span))
		time_emit(time, span);
}

static void emit_rest_of(struct time_bpf_backend *bpf, struct thread_clock *clock)
{
	struct time_source *time = bpf->time;
	struct span span = { .end_ns = bpf->stop_ns, .cpu = -1, .is_rest = true };
	uint64_t open_ns = bpf->stop_ns - MIN(clock->since_ns, bpf->stop_ns);

	span.thread = threads_find(engine_threads(time->source.engine), (pid_t)clock->target.pid,
				   (pid_t)clock->tid);
	if (clock->state == STATE_RUNNING && !time->config.waits_only)
		clock->unsent[STATE_RUNNING].ns += open_ns;
	for (span.state = 0; span.state < STATE_COUNT; span.state++) {
		span.duration_ns = clock->unsent[span.state].ns;
		span.count = clock->unsent[span.state].count;
		emit_span(time, &span);
	}
}

static void emit_rests(void *context)
{
	struct clock_list *list = context;

	for (uint32_t i = 0; i < list->count; i++)
		if (is_traced(&list->clocks[i]))
			emit_rest_of(list->bpf, &list->clocks[i]);
}

void time_bpf_emit_rest(struct time_bpf_backend *bpf)
{
	struct clock_list list = list_clocks(bpf);

	capture_call(bpf->time->source.engine, emit_rests, &list);
	clock_list_free(&list);
}
