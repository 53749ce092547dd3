#include "totals.h"

#include <stdio.h>
#include <ttop/base/hash.h>

#define MAX_PROCESSES 100000

static void release_total(struct group *group)
{
	vector_free(&total_of(group)->errnos);
}

static struct total *add_tally(struct groups *groups, uint64_t key, int error,
			       const struct call_counts *counts)
{
	if (!groups->all.count)
		groups_init(groups, &(struct groups_options){ .group_size = sizeof(struct total),
							      .release = release_total });

	struct total *total = total_of(groups_add_amount(
		groups, key, &(struct amount){ counts->calls, .sum = counts->total_ns }));

	total->max_ns = MAX(total->max_ns, counts->max_ns);
	if (!error || is_restart_code(error))
		return total;
	total->errors += counts->calls;
	vector_for_each(entry, &total->errnos) {
		if (entry->error == error) {
			entry->count += counts->calls;
			return total;
		}
	}
	vector_push(&total->errnos, (struct errno_count){ error, counts->calls });
	return total;
}

void totals_add(struct call_totals *totals, const char *name, pid_t pid, int error,
		const struct call_counts *counts)
{
	struct total *total = add_tally(&totals->by_name, hash_text(name), error, counts);

	if (!total->name[0])
		snprintf(total->name, sizeof(total->name), "%s", name);
	if (totals->by_pid.all.count >= MAX_PROCESSES && !map_get(&totals->by_pid.by_key, pid))
		pid = 0;
	total = add_tally(&totals->by_pid, pid, error, counts);
	total->pid = pid;
	/* Of a process's names, the one under which it made many calls is the likeliest to be
	 * known. */
	if (pid && counts->calls >= total->calls_when_named) {
		memcpy(total->name, counts->comm, COMM_SIZE - 1);
		total->calls_when_named = counts->calls;
	}
}

void totals_free(struct call_totals *totals)
{
	groups_clear(&totals->by_name);
	groups_clear(&totals->by_pid);
}

static int compare_totals(const void *left, const void *right)
{
	struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	return a->amount.sum != b->amount.sum ? COMPARE(b->amount.sum, a->amount.sum) :
						strcmp(total_of(a)->name, total_of(b)->name);
}

static int compare_errnos(const void *left, const void *right)
{
	const struct errno_count *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->error, b->error);
}

void totals_sort(struct groups *groups)
{
	vector_for_each(group, &groups->all)
		vector_sort(&total_of(*group)->errnos, compare_errnos);
	vector_sort(&groups->all, compare_totals);
}
