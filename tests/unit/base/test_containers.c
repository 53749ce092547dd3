#include <stdio.h>
#include <ttop/base/map.h>
#include <ttop/base/shared.h>

#include "tests/support/seeded.h"
#include "tests/support/unit.h"

#define KEYS 500

static void the_map_agrees_with_an_array(void **state)
{
	static char values[KEYS];
	void *model[KEYS] = { 0 };
	struct map map = { 0 };
	uint64_t seed = 2;
	size_t count = 0;

	for (int round = 0; round < 200000; round++) {
		uint32_t key = seeded_below(&seed, KEYS), probe = seeded_below(&seed, KEYS);
		void *value = seeded_below(&seed, 2) ? &values[probe] : NULL;

		assert_ptr_equal(value ? map_put(&map, key, value) : map_remove(&map, key),
				 model[key]);
		count += !!value - !!model[key];
		model[key] = value;
		assert_ptr_equal(map_get(&map, probe), model[probe]);
		assert_int_equal(map.count, count);
	}
	map_free(&map, NULL);
}

static void interned_strings_are_shared_and_bounded(void **state)
{
	struct intern_cache cache = { 0 };
	const struct string *first = intern_string(&cache, "a\0b", 3);
	char text[4096] = "";

	assert_ptr_equal(intern_string(&cache, "a\0b", 3), first);
	assert_ptr_not_equal(intern_string(&cache, "a\0c", 3), first);
	shared_get(first);
	for (int i = 0; i < 20000; i++) {
		snprintf(text, sizeof(text), "%d", i);
		intern_string(&cache, text, sizeof(text));
		intern_collect(&cache);
	}
	assert_true(cache.bytes < 9 * MIB);
	assert_int_equal(first->shared.references, 1);
	assert_memory_equal(first->text, "a\0b", 4);
	shared_put(first);
	intern_free(&cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_map_agrees_with_an_array),
		cmocka_unit_test(interned_strings_are_shared_and_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
