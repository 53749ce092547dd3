#include "starts.h"

#include <ttop/base/memory.h>
#include <ttop/callchain/stack.h>
#include <ttop/process/task.h>

struct start *starts_find(const struct starts *starts, uint64_t key)
{
	return map_get(&starts->by_key, key);
}

void starts_remove(struct starts *starts, struct start *start)
{
	*(start == starts->oldest ? &starts->oldest : &start->older->newer) = start->newer;
	*(start == starts->newest ? &starts->newest : &start->newer->older) = start->older;
	map_remove(&starts->by_key, start->key);
	for (size_t i = 0; i < start->count; i++)
		if (value_is_string(start->values[i]))
			shared_put(start->values[i].as.string);
	shared_put(start->task);
	shared_put(start->stack);
	free(start);
}

void starts_add(struct starts *starts, uint64_t key, const struct task *task,
		const struct stack *stack, const struct value *values, size_t count)
{
	struct start *start = starts_find(starts, key);

	if (!start && starts->by_key.count == MAX_STARTS) {
		start = starts->oldest;
		starts->dropped++;
	}
	if (start)
		starts_remove(starts, start);
	start = xmalloc(sizeof(*start) + count * sizeof(*values));
	*start = (struct start){ starts->newest,    NULL, key, shared_get(task),
				 shared_get(stack), count };
	for (size_t i = 0; i < count; i++) {
		start->values[i] = values[i];
		if (value_is_string(values[i]))
			start->values[i].as.string = shared_get(values[i].as.string);
	}
	*(starts->newest ? &starts->newest->newer : &starts->oldest) = start;
	starts->newest = start;
	map_put(&starts->by_key, key, start);
}

void starts_free(struct starts *starts)
{
	while (starts->oldest)
		starts_remove(starts, starts->oldest);
	map_free(&starts->by_key, NULL);
}
