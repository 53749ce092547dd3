#include <ttop/event/store.h>

#include "tests/support/seeded.h"
#include "tests/support/unit.h"

#define BUDGET MIB

static const struct source_class classes[] = { { SOURCE_SYSCALLS }, { SOURCE_PROBES } };
static const struct event_type types[] = { { &classes[0], "a" }, { &classes[1], "b" } };

/* Each event holds its time twice: as a number, and in a string of its own. */
static void append(struct store *store, enum source_id source, uint64_t time_ns, uint16_t flags)
{
	const struct string *string = string_alloc(&time_ns, sizeof(time_ns));
	struct value values[] = { value_number(VALUE_UNSIGNED, time_ns),
				  value_string(VALUE_BYTES, string) };

	store_append(store, &(struct event){ time_ns, &types[source], .flags = flags }, values, 2);
	shared_put(string);
}

static void assert_whole(const struct event *event, uint64_t time_ns)
{
	assert_int_equal(event->time_ns, time_ns);
	assert_int_equal(event_value(event, 0).as.number, time_ns);
	assert_memory_equal(value_text(event_value(event, 1)), &time_ns, sizeof(time_ns));
	assert_int_equal(event_value(event, 2).kind, VALUE_NONE);
}

static void flood(struct store *store, uint64_t first, uint64_t count)
{
	for (uint64_t time_ns = first; time_ns < first + count; time_ns++) {
		assert_true(store_has_room(store));
		append(store, SOURCE_SYSCALLS, time_ns, 0);
	}
	store_publish(store);
}

static void a_flood_evicts_only_its_own_history(void **state)
{
	struct store *store = store_alloc(BUDGET);
	struct history quiet = { 0 }, loud = { 0 };

	for (uint64_t time_ns = 0; time_ns < 2500; time_ns++)
		append(store, SOURCE_PROBES, time_ns, 0);
	flood(store, 0, 100000);
	history_refresh(&quiet, store, SOURCE_PROBES);
	history_refresh(&loud, store, SOURCE_SYSCALLS);
	assert_true(quiet.first == 0 && quiet.end == 2500);
	assert_true(loud.end == 100000 && loud.end - loud.first < BUDGET / 100);
	assert_whole(history_at(&loud, loud.first), loud.first);
	assert_int_equal(history_find_time(&loud, 99000), 99000);
	assert_int_equal(store_totals(store, SOURCE_SYSCALLS).delivered, 100000);
	history_release(&quiet);
	history_release(&loud);
	store_free(store);
}

static void held_and_fatal_events_outlive_eviction(void **state)
{
	struct store *store = store_alloc(BUDGET);
	struct event_copies fatal = { 0 };
	struct history paused = { 0 };

	append(store, SOURCE_SYSCALLS, 0, EVENT_FATAL);
	flood(store, 1, 1999);
	history_refresh(&paused, store, SOURCE_SYSCALLS);
	flood(store, 2000, 100000);
	for (uint64_t number = 0; number < 2000; number++)
		assert_whole(history_at(&paused, number), number);
	history_release(&paused);
	store_copy_fatal(store, SOURCE_SYSCALLS, &fatal);
	assert_int_equal(fatal.count, 1);
	assert_whole(fatal.items[0], 0);
	event_copies_free(&fatal);
	store_free(store);
}

static void a_cursor_reads_every_stored_event_in_order(void **state)
{
	struct store *store = store_alloc(BUDGET);
	struct cursor *cursor = cursor_alloc(store);
	uint64_t seed = 3, written = 0, read = 0, refusals = 0;
	const struct event *event;

	for (int round = 0; round < 300; round++) {
		for (uint32_t n = seeded_below(&seed, 4000); n; n--) {
			if (store_has_room(store))
				append(store, (enum source_id)(seeded_below(&seed, 5) == 0),
				       written++, 0);
			else
				refusals++;
		}
		store_publish(store);
		for (uint32_t n = seeded_below(&seed, 3500); n && (event = cursor_next(cursor));
		     n--)
			assert_whole(event, read++);
		assert_true(written - read < BUDGET / 50);
	}
	while ((event = cursor_next(cursor)))
		assert_whole(event, read++);
	assert_int_equal(read, written);
	assert_true(refusals > 0 && written > 300000);
	cursor_free(cursor);
	store_free(store);
}

#define ALIKE_EVENTS 20000

/* Mostly the values of the event before, with a few changes of their data or their kinds. */
static size_t change_values(struct value *values, size_t count, uint64_t *seed)
{
	if (!seeded_below(seed, 200))
		count = seeded_below(seed, 60);
	for (uint32_t changes = seeded_below(seed, 4); changes; changes--) {
		struct value *value = &values[seeded_below(seed, 60)];

		value->as.number = seeded_below(seed, 3);
		if (!seeded_below(seed, 10))
			value->kind = (enum value_kind)seeded_below(seed, 3);
	}
	return count;
}

static void assert_values(const struct event *event, const struct value *values, size_t count)
{
	for (size_t slot = 0; slot < EVENT_MAX_VALUES; slot++) {
		struct value value = event_value(event, slot);

		assert_int_equal(value.kind, slot < count ? values[slot].kind : VALUE_NONE);
		if (value.kind != VALUE_NONE)
			assert_int_equal(value.as.number, values[slot].as.number);
	}
}

static void events_that_resemble_each_other_keep_their_own_values(void **state)
{
	struct store *store = store_alloc(64 * BUDGET);
	struct value values[EVENT_MAX_VALUES] = { 0 };
	struct history history = { 0 };
	uint64_t seed = 5;

	for (size_t i = 0, count = 0; i < ALIKE_EVENTS; i++) {
		count = change_values(values, count, &seed);
		store_append(store, &(struct event){ i, &types[0] }, values, count);
	}
	store_publish(store);
	history_refresh(&history, store, SOURCE_SYSCALLS);
	memset(values, 0, sizeof(values));
	seed = 5;
	for (size_t i = 0, count = 0; i < ALIKE_EVENTS; i++) {
		struct event *copy = event_copy(history_at(&history, i));

		count = change_values(values, count, &seed);
		assert_values(history_at(&history, i), values, count);
		assert_values(copy, values, count);
		event_free(copy);
	}
	history_release(&history);
	store_free(store);
}

static void repeated_values_take_no_room(void **state)
{
	struct store *store = store_alloc(BUDGET);
	struct history history = { 0 };
	struct value values[20];

	for (uint64_t number = 0; number < BUDGET / 100; number++) {
		for (size_t slot = 0; slot < ARRAY_SIZE(values); slot++)
			values[slot] = value_number(VALUE_UNSIGNED, slot == 7 ? number : slot);
		store_append(store, &(struct event){ number, &types[0] }, values,
			     ARRAY_SIZE(values));
	}
	store_publish(store);
	history_refresh(&history, store, SOURCE_SYSCALLS);
	assert_int_equal(history.first, 0);
	history_release(&history);
	store_free(store);
}

/* Stores an event with a stack that no other has, if the reserve takes it. */
static bool append_new_site(struct store *store, uint64_t time_ns)
{
	struct intern_cache cache = { 0 };
	struct frame frame = { time_ns, location_alloc_named(&(struct location){ .object = "a" }) };
	const struct stack *stack = stack_intern(&cache, &frame, 1, STACK_COMPLETE);
	bool is_taken = store_has_reserve_for(store, stack);

	if (is_taken)
		store_append(store, &(struct event){ time_ns, &types[0], .stack = stack }, NULL, 0);
	assert_false(store_has_reserve_for(store, stack));
	shared_put(frame.location);
	intern_free(&cache);
	return is_taken;
}

/* Events that have waited for an unwind table are stored without a look at the budget. */
static void only_new_sites_spend_the_reserve(void **state)
{
	struct store *store = store_alloc(BUDGET);
	struct cursor *cursor = cursor_alloc(store);
	uint64_t time_ns = 0;

	for (int stall = 0; stall < 2; stall++) {
		uint64_t sites = 0;

		for (size_t i = 0; i < BUDGET / 10; i++)
			append(store, SOURCE_SYSCALLS, time_ns++, 0);
		while (!store_has_room(store) && sites < BUDGET &&
		       append_new_site(store, time_ns++))
			sites++;
		assert_in_range(sites, 100, BUDGET / 8 / sizeof(struct event));
		while (cursor_next(cursor))
			;
		assert_true(store_has_room(store));
	}
	cursor_free(cursor);
	store_free(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flood_evicts_only_its_own_history),
		cmocka_unit_test(held_and_fatal_events_outlive_eviction),
		cmocka_unit_test(a_cursor_reads_every_stored_event_in_order),
		cmocka_unit_test(events_that_resemble_each_other_keep_their_own_values),
		cmocka_unit_test(repeated_values_take_no_room),
		cmocka_unit_test(only_new_sites_spend_the_reserve),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
