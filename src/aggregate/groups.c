#include <ttop/aggregate/groups.h>
#include <ttop/base/hash.h>

void groups_init(struct groups *groups, const struct groups_options *options)
{
	*groups = (struct groups){ *options, .weight = weight_of(options->sum) };
	groups->weight.skips_negative = options->skips_negative;
	groups->weight.counts_interim = options->counts_interim;
	groups->options.group_size = MAX(groups->options.group_size, sizeof(struct group));
	for (size_t i = 0; i < MAX_GROUP_KEYS && groups->options.keys[i]; i++)
		groups->keys[groups->key_count++] = field_reader_of(groups->options.keys[i]);
}

static void free_group(const struct groups *groups, struct group *group)
{
	if (groups->options.release)
		groups->options.release(group);
	event_free(group->example);
	free(group);
}

void groups_clear(struct groups *groups)
{
	struct groups_options options = groups->options;

	for (size_t i = 0; i < groups->key_count; i++)
		field_reader_free(&groups->keys[i]);
	vector_for_each(group, &groups->all)
		free_group(groups, *group);
	weight_free(&groups->weight);
	map_free(&groups->by_key, NULL);
	vector_free(&groups->all);
	vector_free(&groups->touched);
	groups_init(groups, &options);
}

static void insert(struct groups *groups, struct group *group)
{
	map_put(&groups->by_key, group->key, group);
	vector_push(&groups->all, group);
}

void groups_copy(struct groups *copy, struct groups *groups)
{
	size_t size = groups->options.group_size;

	groups_settle(groups);
	groups_init(copy, &groups->options);
	weight_copy(&copy->weight, &groups->weight);
	for (size_t i = 0; i < groups->key_count; i++)
		copy->keys[i].seen = groups->keys[i].seen;
	copy->dropped = groups->dropped;
	copy->of_dropped = groups->of_dropped;
	vector_for_each(each, &groups->all) {
		struct group *group = memcpy(xmalloc(size), *each, size);

		group->example = group->example ? event_copy(group->example) : NULL;
		insert(copy, group);
	}
}

uint64_t groups_key(struct groups *groups, const struct event *event)
{
	uint64_t key = 0;

	for (size_t i = 0; i < groups->key_count; i++)
		key = hash_add(key + i, field_hash(&groups->keys[i], event));
	return key;
}

void groups_settle(struct groups *groups)
{
	vector_for_each(touched, &groups->touched) {
		struct group *group = *touched;

		event_free(group->example);
		group->example = event_copy(group->newest);
		group->newest = NULL;
	}
	groups->touched.count = 0;
}

static int compare_sizes(const void *a, const void *b, void *weight)
{
	const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;
	int order = amount_compare(weight, &first->amount, &second->amount);

	return order ? order : COMPARE(first->order, second->order);
}

void groups_sort(struct groups *groups)
{
	if (groups->all.count > 1)
		qsort_r(groups->all.items, groups->all.count, sizeof(struct group *), compare_sizes,
			&groups->weight);
}

/* Those seen more than once come first, the most recent of them first. */
static int compare_recency(const void *a, const void *b)
{
	const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;

	if ((first->amount.count > 1) != (second->amount.count > 1))
		return first->amount.count > 1 ? -1 : 1;
	return COMPARE(second->last_ns, first->last_ns);
}

/* A quarter stays for its weight, and another because it is likely to grow. */
static void drop_half(struct groups *groups)
{
	size_t heavy = groups->all.count / 4, kept = groups->all.count / 2;

	groups_settle(groups);
	groups_sort(groups);
	qsort(groups->all.items + heavy, groups->all.count - heavy, sizeof(struct group *),
	      compare_recency);
	while (groups->all.count > kept) {
		struct group *group = groups->all.items[--groups->all.count];

		groups->dropped++;
		amount_add(&groups->of_dropped, &group->amount);
		free_group(groups, map_remove(&groups->by_key, group->key));
	}
}

struct group *groups_add_amount(struct groups *groups, uint64_t key, const struct amount *amount)
{
	struct group *group = map_get(&groups->by_key, key);

	if (!group) {
		if (groups->options.limit && groups->all.count == groups->options.limit)
			drop_half(groups);
		group = xcalloc(1, groups->options.group_size);
		group->key = key;
		group->order = groups->all.count + groups->dropped;
		insert(groups, group);
	}
	amount_add(&group->amount, amount);
	return group;
}

static void keep_example(struct groups *groups, struct group *group, const struct event *event)
{
	const struct event *known = group->newest ?: group->example;

	/* A row that came is the better example. */
	if (known && event->flags & EVENT_LOST_ROWS)
		return;
	if (groups->options.example == EXAMPLE_FIRST && !known) {
		group->example = event_copy(event);
	} else if (groups->options.example == EXAMPLE_LATEST) {
		if (!group->newest)
			vector_push(&groups->touched, group);
		group->newest = event;
	}
}

struct group *groups_add(struct groups *groups, const struct event *event)
{
	struct amount amount;

	if (!weight_measure(&groups->weight, event, &amount))
		return NULL;

	struct group *group = groups_add_amount(groups, groups_key(groups, event), &amount);

	if (group->amount.count == amount.count && !group->last_ns)
		group->first_ns = event->time_ns;
	group->last_ns = MAX(group->last_ns, event->time_ns);
	keep_example(groups, group, event);
	return group;
}

bool groups_need_names(const struct groups *groups)
{
	for (size_t i = 0; i < groups->key_count; i++)
		if (field_needs_names(groups->keys[i].name))
			return true;
	return false;
}
