/* The kernel's symbol table, perf maps, and demangling. */
#include "src/callchain/names/perf_map.h"
#include "tests/support/unit.h"
#include <ttop/base/buffer.h>
#include <ttop/debuginfo/elf_file.h>
#include <ttop/kernel/kallsyms.h>

static void test_kallsyms(void **state)
{
	struct kallsyms *table = kallsyms_parse(xstrdup("ffffffff81000000 T first\n"
							"ffffffff81000000 T alias\n"
							"ffffffffc0002000 t twice\t[ext4]\n"
							"rubbish\n"
							"ffffffff81000100 t twice\n"
							"ffffffff81000200 D variable\n"));
	const struct kernel_symbol *twice = kallsyms_find(table, "twice", NULL);

	assert_false(table->hidden);
	assert_string_equal(kallsyms_at(table, 0xffffffff810000ff)->name, "first");
	assert_null(kallsyms_at(table, 0xffffffff80ffffff));
	assert_null(kallsyms_at(table, 0xffffffffb0000000));
	assert_false(kernel_symbol_is_function(kallsyms_at(table, 0xffffffff81000200)));
	assert_null(twice->module);
	twice = kallsyms_find(table, "twice", twice);
	assert_string_equal(twice->module, "ext4");
	assert_ptr_equal(kallsyms_at(table, 0xffffffffc0002010), twice);
	assert_null(kallsyms_find(table, "twice", twice));
	kallsyms_free(table);
}

static void test_kallsyms_is_shared_until_it_is_too_old(void **state)
{
	struct kallsyms *first = kallsyms_load(), *second = kallsyms_load();

	assert_ptr_equal(first, second);
	second = kallsyms_renew(second, first->loaded_ns + 1);
	assert_ptr_not_equal(first, second);
	kallsyms_free(first);
	first = kallsyms_load();
	assert_ptr_equal(first, second);
	kallsyms_free(first);
	kallsyms_free(second);
}

static void test_kallsyms_of_zeros(void **state)
{
	struct kallsyms *table = kallsyms_parse(xstrdup("0000000000000000 T first\n"));

	assert_true(table->hidden);
	assert_null(kallsyms_at(table, 0));
	assert_non_null(kallsyms_find(table, "first", NULL));
	kallsyms_free(table);
}

static void test_the_latest_line_of_a_perf_map_wins(void **state)
{
	const char *text = "20000 10 covered\n1000 100000 large\n2fff0 20 across\n30008 4 within\n";
	struct perf_map map = { 0 };
	uint64_t offset;

	assert_int_equal(perf_map_parse(&map, text, strlen(text)), strlen(text));
	assert_string_equal(perf_map_find(&map, 0x20000, &offset), "large");
	assert_string_equal(perf_map_find(&map, 0x30008, &offset), "within");
	assert_string_equal(perf_map_find(&map, 0x3000c, &offset), "across");
	assert_int_equal(offset, 0x1c);
	assert_null(perf_map_find(&map, 0x101000, &offset));
	perf_map_free(&map);
}

#ifdef HAVE_IBERTY
static void assert_demangles(const char *name, const char *expected)
{
	char *plain = demangle(name);

	assert_string_equal(plain ? plain : "(as it is)", expected);
	free(plain);
}

static void test_demangling(void **state)
{
	assert_demangles("_ZN5store5Shelf5fetchEi@@STORE_1", "store::Shelf::fetch");
	assert_demangles("_ZN5store5Shelf5fetchEi.cold", "store::Shelf::fetch");
	assert_demangles("_ZN5store5fetch17h0123456789abcdefE.llvm.77", "store::fetch");
	assert_demangles("_RNvCs1234_5store5fetch", "store::fetch");
	assert_demangles("i", "(as it is)");
	assert_demangles("_Zbroken", "(as it is)");
}

static void test_names_that_explode_stay_mangled(void **state)
{
	struct buffer name = { 0 };

	/* Each template argument is a pair of the one before. */
	buffer_add_text(&name, "_Z1fI1pIiiE");
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		buffer_printf(&name, "S0_IS%c_S%c_E", *last, *last);
	buffer_add_text(&name, "Evv");
	assert_demangles(buffer_text(&name), "(as it is)");
	for (size_t depth = 8000; depth < 100000; depth *= 10) {
		buffer_clear(&name);
		buffer_add_text(&name, "_Z1fI");
		buffer_add_repeat(&name, 'P', depth);
		buffer_add_text(&name, "iEvv");
		assert_demangles(buffer_text(&name), "(as it is)");
	}
	buffer_free(&name);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_kallsyms),
		cmocka_unit_test(test_kallsyms_is_shared_until_it_is_too_old),
		cmocka_unit_test(test_kallsyms_of_zeros),
		cmocka_unit_test(test_the_latest_line_of_a_perf_map_wins),
#ifdef HAVE_IBERTY
		cmocka_unit_test(test_demangling),
		cmocka_unit_test(test_names_that_explode_stay_mangled),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
