#include <stdio.h>
#include <ttop/base/hash.h>
#include <ttop/explain/lost_totals.h>
#include <ttop/process/task.h>

/* Beyond this many, lost calls are summed under no process. */
#define MAX_TOTALS 100000

void lost_totals_add(struct map *sums, const struct event *event)
{
	const char *error = value_text(event_role(event, ROLE_ERRNO));
	struct lost_total model = { .order = sums->count,
				    .pid = event->task ? event->task->pid : 0 };

	snprintf(model.name, sizeof(model.name), "%s", event->type->name ? event->type->name : "");
	snprintf(model.error, sizeof(model.error), "%s", error ? error : "");

	uint64_t call = hash_add(hash_text(model.name), hash_text(model.error));

	if (sums->count >= MAX_TOTALS && !map_get(sums, hash_add(call, model.pid)))
		model.pid = 0;

	struct lost_total *sum = map_get(sums, hash_add(call, model.pid));

	if (!sum) {
		if (model.pid && event->task)
			memcpy(model.comm, event->task->comm, COMM_SIZE - 1);
		sum = xnew(struct lost_total);
		*sum = model;
		map_put(sums, hash_add(call, model.pid), sum);
	}
	sum->count += event_weight(event);
}

static int compare_totals(const void *left, const void *right)
{
	const struct lost_total *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->order, b->order);
}

struct lost_totals lost_totals_sorted(const struct map *sums)
{
	struct lost_totals sorted = { 0 };

	map_for_each(entry, sums)
		vector_push(&sorted, *(const struct lost_total *)entry->value);
	vector_sort(&sorted, compare_totals);
	return sorted;
}
