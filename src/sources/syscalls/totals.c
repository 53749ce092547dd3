#include "totals.h"

#include <stdio.h>
#include <ttop/base/hash.h>

#define MAX_PROCESSES 100000

static struct total *find_total(struct map *map, uint64_t key)
{
	struct total *total = map_get(map, key);

	if (!total) {
		total = xnew(struct total);
		map_put(map, key, total);
	}
	return total;
}

static void add_tally(struct total *total, int error, const struct tally *tally)
{
	total->calls += tally->calls;
	total->total_ns += tally->total_ns;
	total->max_ns = MAX(total->max_ns, tally->max_ns);
	if (!error || is_restart_code(error))
		return;
	total->errors += tally->calls;
	vector_for_each(entry, &total->errnos) {
		if (entry->error == error) {
			entry->count += tally->calls;
			return;
		}
	}
	vector_push(&total->errnos, (struct errno_count){ error, tally->calls });
}

void totals_add(struct call_totals *totals, const char *name, pid_t pid, int error,
		const struct tally *tally)
{
	struct total *total = find_total(&totals->by_name, hash_text(name));

	if (!total->calls)
		snprintf(total->name, sizeof(total->name), "%s", name);
	add_tally(total, error, tally);

	if (totals->by_pid.count >= MAX_PROCESSES && !map_get(&totals->by_pid, pid))
		pid = 0;
	total = find_total(&totals->by_pid, pid);
	total->pid = pid;
	/* Of a process's names, the one under which it made many calls is the likeliest to be
	 * known. */
	if (pid && tally->calls >= total->calls_when_named) {
		memcpy(total->name, tally->comm, COMM_SIZE - 1);
		total->calls_when_named = tally->calls;
	}
	add_tally(total, error, tally);
}

static void total_free(void *memory)
{
	struct total *total = memory;

	vector_free(&total->errnos);
	free(total);
}

void totals_free(struct call_totals *totals)
{
	map_free(&totals->by_name, total_free);
	map_free(&totals->by_pid, total_free);
}

static int compare_totals(const void *left, const void *right)
{
	const struct total *a = *(struct total *const *)left, *b = *(struct total *const *)right;

	return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) :
					    strcmp(a->name, b->name);
}

static int compare_errnos(const void *left, const void *right)
{
	const struct errno_count *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->error, b->error);
}

void totals_list(const struct map *map, struct total_list *list)
{
	map_for_each(entry, map) {
		struct total *total = entry->value;

		vector_sort(&total->errnos, compare_errnos);
		vector_push(list, total);
	}
	vector_sort(list, compare_totals);
}
