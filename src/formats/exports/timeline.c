#include "timeline.h"

struct moments {
	VECTOR_FIELDS(uint64_t);
};

void slices_add(struct slices *slices, uint64_t end_ns, uint64_t duration_ns, bool is_estimate,
		struct event *event)
{
	uint64_t start = (end_ns - MIN(end_ns, duration_ns)) / TICK_NS;

	vector_push(slices, (struct slice){ start, MAX(end_ns / TICK_NS, start + 1), event,
					    is_estimate, (uint32_t)slices->count });
}

static int compare_moments(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* An estimate begins no earlier than the last start or end of anything else. */
static void shorten_estimates(struct slices *slices)
{
	struct moments edges = { 0 };

	vector_push(&edges, slices->arranged_until);
	vector_for_each(slice, slices) {
		vector_push(&edges, slice->end);
		if (!slice->is_estimate)
			vector_push(&edges, slice->start);
	}
	vector_sort(&edges, compare_moments);
	vector_for_each(slice, slices) {
		size_t earlier = partition_point(i, 0, edges.count, edges.items[i] < slice->end);

		if (slice->is_estimate && earlier)
			slice->start = MAX(slice->start, edges.items[earlier - 1]);
	}
	vector_free(&edges);
}

/* Of two that end together, the one that was reported later encloses the other. */
static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return COMPARE(a->start, b->start)     ?:
		       COMPARE(b->end, a->end) ?:
						 COMPARE(b->order, a->order);
}

static int compare_ends(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return COMPARE(b->end, a->end) ?: compare_slices(a, b);
}

/* Where two cross, one of them begins later instead: the one for which that is less of a change. */
static void untangle(struct slices *slices)
{
	VECTOR(struct slice *) open = { 0 };

	vector_sort(slices, compare_ends);
	vector_for_each(slice, slices) {
		while (open.count && open.items[open.count - 1]->start >= slice->end)
			open.count--;
		while (open.count && open.items[open.count - 1]->start > slice->start) {
			struct slice *later = open.items[open.count - 1];

			if (slice->end - later->start >= later->start - slice->start ||
			    later->end == slice->end) {
				slice->start = later->start;
				break;
			}
			later->start = slice->end;
			open.count--;
		}
		vector_push(&open, slice);
	}
	vector_free(&open);
}

void slices_arrange(struct slices *slices)
{
	struct moments ends = { 0 };

	shorten_estimates(slices);
	untangle(slices);
	vector_sort(slices, compare_slices);
	vector_for_each(slice, slices) {
		while (ends.count && ends.items[ends.count - 1] <= slice->start)
			ends.count--;
		slice->depth = (uint32_t)ends.count;
		vector_push(&ends, slice->end);
		slices->arranged_until = MAX(slices->arranged_until, slice->end);
	}
	vector_free(&ends);
}
