#include "groups.h"

#include <ttop/base/hash.h>
#include <ttop/base/units.h>

#define MAX_GROUPS 16384

static void free_group(void *value)
{
	struct group *group = value;

	event_free(group->latest);
	free(group->sort_text);
	free(group);
}

static void groups_free(struct groups *groups)
{
	for (size_t i = 0; i < MAX_GROUP_KEYS; i++)
		field_hasher_free(&groups->hashers[i]);
	map_free(&groups->by_key, free_group);
	vector_free(&groups->all);
	vector_free(&groups->touched);
	groups->forgotten = groups->lost_rows = 0;
}

void groups_choose(struct groups *groups, const struct grouping *grouping,
		   const struct tally *tallies)
{
	groups_free(groups);
	groups->grouping = grouping;
	groups->tallies = tallies;
	groups->key_count = columns_count(grouping->keys, MAX_GROUP_KEYS);
	for (size_t i = 0; i < groups->key_count; i++)
		groups->hashers[i].field = grouping->keys[i].field;
}

uint64_t groups_key(struct groups *groups, const struct event *event)
{
	uint64_t key = 0;

	for (size_t i = 0; i < groups->key_count; i++)
		key = hash_add(key, field_hash(&groups->hashers[i], event));
	return key;
}

void groups_settle(struct groups *groups)
{
	vector_for_each(touched, &groups->touched) {
		struct group *group = *touched;

		event_free(group->latest);
		group->latest = event_copy(group->newest);
		group->newest = NULL;
	}
	groups->touched.count = 0;
}

/* Those seen only once go first, the oldest of them first. */
static int compare_worth(const void *a, const void *b)
{
	const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;

	if ((first->count > 1) != (second->count > 1))
		return first->count > 1 ? -1 : 1;
	return COMPARE(second->last_ns, first->last_ns);
}

static void make_room(struct groups *groups)
{
	groups_settle(groups);
	vector_sort(&groups->all, compare_worth);
	for (; groups->all.count > MAX_GROUPS / 2; groups->forgotten++)
		free_group(
			map_remove(&groups->by_key, groups->all.items[--groups->all.count]->key));
}

static void count_second(struct group *group, uint64_t time_ns, uint64_t count)
{
	uint64_t second = time_ns / NS_PER_S, latest = group->last_ns / NS_PER_S;

	for (uint64_t passed = 1; latest + passed <= second && passed <= GROUP_SECONDS; passed++)
		group->per_second[(latest + passed) % GROUP_SECONDS] = 0;
	group->per_second[second % GROUP_SECONDS] += (uint32_t)count;
	group->last_ns = MAX(group->last_ns, time_ns);
}

void groups_add(struct groups *groups, const struct event *event)
{
	uint64_t key = groups_key(groups, event), weight = event_weight(event);
	bool stands_in = event->flags & EVENT_LOST_ROWS;
	struct group *group = map_get(&groups->by_key, key);

	if (!group) {
		if (groups->all.count == MAX_GROUPS)
			make_room(groups);
		group = xnew(struct group);
		group->key = key;
		group->first_ns = group->last_ns = event->time_ns;
		map_put(&groups->by_key, key, group);
		vector_push(&groups->all, group);
	}
	/* A real event is the better example. */
	if (!stands_in || !group->count) {
		if (!group->newest)
			vector_push(&groups->touched, group);
		group->newest = event;
	}
	group->count += weight;
	groups->lost_rows += stands_in ? weight : 0;
	for (size_t i = 0; i < MAX_TALLIES && groups->tallies[i].title; i++)
		group->tallies[i] += groups->tallies[i].counts(event);
	count_second(group, event->time_ns, weight);
}

uint64_t group_count_in(const struct group *group, uint64_t last, unsigned int seconds)
{
	uint64_t latest = group->last_ns / NS_PER_S, count = 0;

	for (uint64_t back = 0; back < seconds && back <= last; back++)
		if (last - back <= latest && latest - (last - back) < GROUP_SECONDS)
			count += group->per_second[(last - back) % GROUP_SECONDS];
	return count;
}
