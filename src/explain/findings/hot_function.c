#include "hot_function.h"

#include <ttop/base/hash.h>

/* A loop that spends nine tenths of its time in this few functions is a tight one. */
#define FEW_FUNCTIONS 5
#define MAX_CALLERS 16

struct tally {
	uint64_t ns;
	const struct share *heaviest;
};

static uint64_t function_key(const struct stack_line *line)
{
	struct buffer name = { 0 };

	stack_format_function(&name, line);

	uint64_t key = hash_bytes(name.data, name.length);

	buffer_free(&name);
	return key;
}

/* Sums the samples by the innermost function of the program's own code. */
static void tally_functions(struct map *tallies, const struct thread_time *thread)
{
	map_for_each(entry, &thread->samples) {
		const struct share *share = entry->value;
		struct stack_line line;

		if (!event_call_site(share->example, &line))
			continue;

		uint64_t key = function_key(&line);
		struct tally *tally = map_get(tallies, key);

		if (!tally) {
			tally = xnew(struct tally);
			map_put(tallies, key, tally);
		}
		tally->ns += share->ns;
		if (!tally->heaviest || share->ns > tally->heaviest->ns)
			tally->heaviest = share;
	}
}

static void find_top(struct tally top[FEW_FUNCTIONS], const struct thread_time *thread)
{
	struct map tallies = { 0 };

	tally_functions(&tallies, thread);
	map_for_each(entry, &tallies) {
		struct tally tally = *(struct tally *)entry->value;

		for (size_t i = 0; i < FEW_FUNCTIONS; i++) {
			struct tally displaced = top[i];

			if (tally.ns <= displaced.ns)
				continue;
			top[i] = tally;
			tally = displaced;
		}
	}
	map_free(&tallies, free);
}

static bool is_same_function(const struct stack_line *a, const struct stack_line *b)
{
	const struct location *one = a->frame->location, *other = b->frame->location;

	if (a->name->symbol && b->name->symbol)
		return !strcmp(a->name->symbol, b->name->symbol);
	return one->inode == other->inode &&
	       location_function_offset(one) == location_function_offset(other);
}

static uint64_t time_within(const struct thread_time *thread, const struct stack_line *function)
{
	uint64_t ns = 0;

	map_for_each(entry, &thread->samples) {
		const struct share *share = entry->value;

		for (struct stack_line line = { 0 };
		     stack_next_line(share->example->stack, &line);) {
			if (is_same_function(&line, function)) {
				ns += share->ns;
				break;
			}
		}
	}
	return ns;
}

bool hot_function_find(struct hot_function *found, const struct thread_time *thread)
{
	struct tally top[FEW_FUNCTIONS] = { 0 };
	uint64_t few_ns = 0;

	find_top(top, thread);
	if (!top[0].heaviest)
		return false;
	*found = (struct hot_function){ top[0].heaviest->example, .ns = top[0].ns };
	event_call_site(found->example, &found->line);
	if (found->ns >= thread->cpu_ns / 5 * 3)
		return true;
	for (size_t i = 0; i < FEW_FUNCTIONS; i++)
		few_ns += top[i].ns;
	if (few_ns < thread->cpu_ns / 10 * 9)
		return false;
	/* The loop is in the innermost caller that they share. */
	for (int i = 0; i < MAX_CALLERS; i++) {
		found->ns = time_within(thread, &found->line);
		if (found->ns >= thread->cpu_ns / 5 * 4)
			return true;
		if (!stack_next_line(found->example->stack, &found->line))
			break;
	}
	return false;
}
