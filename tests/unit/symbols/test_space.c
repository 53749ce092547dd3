#include "session.h"
#include <sys/mman.h>
#include <ttop/base/hash.h>

char zeroed_variable[1 << 20];
long filled_variable[4] = { 1, 2, 3, 4 };

static void map(struct address_space *space, uint64_t start, uint64_t end, const char *path)
{
	address_space_map(space, &(struct mapping_record){ .start = start,
							   .length = end - start,
							   .file_offset = start,
							   .path = path });
}

static const char *path_at(const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);

	return mapping ? mapping->path->text : "";
}

static void test_mappings_replace_what_they_overlap(void **state)
{
	static const char *const paths[] = { "/a", "/b", "/c", "/d", "/e" };
	struct symbols *symbols = start_symbols();
	struct address_space *space = address_space_alloc(symbols_files(symbols), 0);
	const char *expected[200] = { 0 };
	uint64_t random = 1;

	for (size_t round = 0; round < 500; round++) {
		random = hash_add(random, round);

		uint64_t start = random % 170, end = start + 1 + (random >> 20) % 30;

		map(space, start, end, paths[round % ARRAY_SIZE(paths)]);
		for (uint64_t at = 0; at < ARRAY_SIZE(expected); at++) {
			const struct mapping *mapping = address_space_find(space, at);

			if (at >= start && at < end)
				expected[at] = paths[round % ARRAY_SIZE(paths)];
			assert_string_equal(path_at(space, at), expected[at] ? expected[at] : "");
			assert_true(!mapping || mapping->file_offset == mapping->start);
		}
	}
	address_space_free(space);
	symbols_free(symbols);
}

static void test_a_child_has_its_own_copy(void **state)
{
	struct symbols *symbols = start_symbols();
	struct address_space *parent = address_space_alloc(symbols_files(symbols), 0);

	map(parent, 10, 20, "/inherited");

	struct address_space *child = address_space_fork(parent, 0);

	map(parent, 10, 15, "/later");
	assert_string_equal(path_at(child, 10), "/inherited");
	address_space_exec(child, 0);
	assert_string_equal(path_at(child, 10), "");
	assert_string_equal(path_at(parent, 10), "/later");
	assert_string_equal(path_at(parent, 15), "/inherited");
	address_space_free(parent);
	address_space_free(child);
	symbols_free(symbols);
}

static void test_loading_fills_gaps_or_overrules(void **state)
{
	const char *maps = "1000-5000 rw-p 00002000 08:01 12      /a b\nrubbish\n"
			   "6000-7000 r--p 00000000 00:00 0 \n";
	struct symbols *symbols = start_symbols();
	struct address_space *space = address_space_alloc(symbols_files(symbols), 0);

	map(space, 0x2000, 0x3000, "/known");
	address_space_load(space, maps, false);
	assert_string_equal(path_at(space, 0x1000), "/a b");
	assert_string_equal(path_at(space, 0x2000), "/known");
	assert_string_equal(path_at(space, 0x6000), "//anon");
	assert_int_equal(address_space_find(space, 0x3000)->file_offset, 0x4000);
	assert_int_equal(address_space_find(space, 0x3000)->protection, PROT_READ | PROT_WRITE);
	address_space_load(space, maps, true);
	assert_int_equal(address_space_next(space, 0)->end, 0x5000);
	assert_int_equal(address_space_next(space, 0x5000)->start, 0x6000);
	assert_null(address_space_next(space, 0x7000));
	address_space_free(space);
	symbols_free(symbols);
}

static void test_code_and_data_of_this_program(void **state)
{
	struct symbols *symbols = start_symbols();
	struct address_space *space = address_space_alloc(symbols_files(symbols), getpid());

	load_maps(space, getpid());

	const struct location *code = named(symbols,
					    location_of_code(symbols, space, (uintptr_t)path_at + 4,
							     false)),
			      *zeroed = named(symbols,
					      location_of_data(symbols, space,
							       (uintptr_t)&zeroed_variable[70000])),
			      *filled = named(symbols,
					      location_of_data(symbols, space,
							       (uintptr_t)&filled_variable[1])),
			      *nowhere = named(symbols, location_of_code(symbols, space, 8, false));

	assert_null(location_of_data(symbols, space, (uintptr_t)&space));
	address_space_free(space);
	symbols_free(symbols);

	assert_string_equal(function_of(code), "path_at");
	assert_int_equal(code->names[0].file[0], '/');
	assert_int_equal(code->symbol_offset, 4);
	assert_true(code->code->begins_function);
	assert_int_equal(code->code->before, 4);
	assert_memory_equal(code->code->bytes, path_at, code->code->size);
	assert_string_equal(function_of(zeroed), "zeroed_variable");
	assert_int_equal(zeroed->symbol_offset, 70000);
	assert_string_equal(function_of(filled), "filled_variable");
	assert_null(nowhere->object);
	shared_put(code);
	shared_put(zeroed);
	shared_put(filled);
	shared_put(nowhere);
}

static void test_old_locations_are_released(void **state)
{
	struct symbols *symbols = start_symbols();
	struct address_space *space = address_space_alloc(symbols_files(symbols), 0);
	const struct location *first = shared_get(location_of_code(symbols, space, 1, false));

	assert_ptr_equal(location_of_code(symbols, space, 1, false), first);
	for (uint64_t address = 2; address < 200000; address++)
		location_of_code(symbols, space, address, false);
	symbols_collect(symbols, 0);
	assert_int_equal(first->shared.references, 1);
	assert_int_equal(location_of_code(symbols, space, 1, false)->shared.hash,
			 first->shared.hash);
	shared_put(first);
	address_space_free(space);
	symbols_free(symbols);
}

static void test_waiting_locations_are_named_at_the_end(void **state)
{
	struct symbols *symbols = start_symbols();
	const struct location *location =
		shared_get(location_in_kernel(symbols, UINT64_MAX, false));

	symbols_free(symbols);
	assert_true(location_is_named(location) && location->kernel);
	assert_string_equal(location->object, "[kernel]");
	shared_put(location);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_mappings_replace_what_they_overlap),
		cmocka_unit_test(test_a_child_has_its_own_copy),
		cmocka_unit_test(test_loading_fills_gaps_or_overrules),
		cmocka_unit_test(test_code_and_data_of_this_program),
		cmocka_unit_test(test_old_locations_are_released),
		cmocka_unit_test(test_waiting_locations_are_named_at_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
