/* Reads the clocks that the program keeps for each thread. */
#include <bpf/bpf.h>

#include "backend.h"

/* Listing the clocks is costly, so an unknown thread causes it only this often. */
#define LISTING_INTERVAL_NS (100 * NS_PER_MS)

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

static void list_keys(struct time_bpf_backend *bpf)
{
	struct clock_list list = list_clocks(bpf);

	map_free(&bpf->keys, NULL);
	for (uint32_t i = 0; i < list.count; i++)
		if (is_traced(&list.clocks[i]))
			map_put(&bpf->keys, list.clocks[i].tid, (void *)(uintptr_t)list.keys[i]);
	clock_list_free(&list);
	bpf->keys_ns = monotonic_ns();
}

static bool read_clock(struct time_bpf_backend *bpf, pid_t tid, struct thread_clock *clock)
{
	uint64_t key = (uintptr_t)map_get(&bpf->keys, tid);

	return key && !bpf_map_lookup_elem(bpf_map__fd(bpf->skeleton->maps.clocks), &key, clock) &&
	       clock->tid == (uint32_t)tid;
}

uint64_t time_bpf_waiting_since(struct time_backend *backend, pid_t tid)
{
	struct time_bpf_backend *bpf = time_bpf_of(backend);
	struct thread_clock clock;

	if (!read_clock(bpf, tid, &clock)) {
		if (bpf->keys_ns > bpf->stop_ns &&
		    monotonic_ns() - bpf->keys_ns < LISTING_INTERVAL_NS)
			return 0;
		list_keys(bpf);
		if (!read_clock(bpf, tid, &clock))
			return 0;
	}
	return clock.state == STATE_RUNNING || clock.state == STATE_UNSEEN || clock.is_older ?
		       0 :
		       clock.since_ns;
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
