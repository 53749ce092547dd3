/* What cannot be staged without a PMU or many CPUs. */
#include <ttop/sources/counters.h>

#include "src/formats/perf_data/layout.h"
#include "tests/support/unit.h"

#define MAP(...) (const uint16_t[]){ __VA_ARGS__ }, sizeof((const uint16_t[]){ __VA_ARGS__ })

static void assert_cpus(const uint16_t *map, size_t size, const char *expected)
{
	struct id_list cpus = { 0 };
	struct buffer text = { 0 };

	if (perf_data_parse_cpu_map((struct extent){ (const char *)map, size }, &cpus))
		vector_for_each(cpu, &cpus)
			buffer_printf(&text, "%s%d", text.length ? " " : "", *cpu);
	else
		buffer_add_text(&text, "refused");
	assert_string_equal(buffer_text(&text), expected);
	buffer_free(&text);
	vector_free(&cpus);
}

static void every_kind_of_cpu_map(void **state)
{
	assert_cpus(MAP(CPU_MAP_LIST, 1, 0xffff), "-1");
	assert_cpus(MAP(CPU_MAP_LIST, 3, 256, 1, 8191), "1 256 8191");
	assert_cpus(MAP(CPU_MAP_MASK, 2, 4, 0x0005, 0x8000, 0x0002, 0), "0 2 31 33");
	assert_cpus(MAP(CPU_MAP_MASK, 2, 8, 0xffff, 0xffff, 1, 0, 0, 0x8000, 4, 0, 0, 0),
		    "0 63 66");
	assert_cpus(MAP(CPU_MAP_RANGE, 0, 2, 5), "2 3 4 5");
	assert_cpus(MAP(CPU_MAP_RANGE, 1, 0, 1), "-1 0 1");
	assert_cpus(MAP(CPU_MAP_RANGE, 1, 0xffff, 0xffff), "-1");

	assert_cpus(MAP(CPU_MAP_LIST, 3, 1, 2), "refused");
	assert_cpus(MAP(CPU_MAP_LIST, 1, 8192), "refused");
	assert_cpus(MAP(CPU_MAP_MASK, 60000, 4, 1, 0), "refused");
	assert_cpus(MAP(CPU_MAP_MASK, 1, 2, 1), "refused");
	assert_cpus(MAP(CPU_MAP_RANGE, 0, 5, 2), "refused");
	assert_cpus(MAP(3, 1, 1), "refused");
}

static void assert_selects(const char *name, uint32_t type, uint64_t config, uint32_t excluded)
{
	struct counter_list counters = { 0 };
	struct error err;

	assert_int_equal(counters_parse(name, &counters, &err), 0);
	assert_int_equal(counters.count, 1);
	assert_string_equal(counters.items[0].name, name);
	assert_int_equal(counters.items[0].type, type);
	assert_int_equal(counters.items[0].config[0], config);
	assert_int_equal(counters.items[0].excluded, excluded);
	vector_free(&counters);
}

static void names_select_the_kernels_events(void **state)
{
	assert_selects("ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, 0);
	assert_selects("idle-cycles-backend:uH", PERF_TYPE_HARDWARE,
		       PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
		       EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR | EXCLUDE_GUEST);
	assert_selects("major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 0);
	assert_selects("iTLB-load-misses", PERF_TYPE_HW_CACHE,
		       PERF_COUNT_HW_CACHE_ITLB | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, 0);
	assert_selects("LLC-stores", PERF_TYPE_HW_CACHE,
		       PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_OP_WRITE << 8, 0);
	assert_selects("r1A8:k", PERF_TYPE_RAW, 0x1a8, EXCLUDE_USER | EXCLUDE_HYPERVISOR);
	assert_selects("software/config=3,config1=0x10/u", PERF_TYPE_SOFTWARE, 3,
		       EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR);
}

static void figures_use_scaled_counts_over_their_own_time(void **state)
{
	static const struct {
		const char *name, *figure;
		struct reading reading;
		uint64_t since_ns;
	} cases[] = {
		{ "task-clock", "0.500 CPUs utilized", { 500, 500, 500, true } },
		{ "cycles", "3.000 GHz", { 750, 500, 250, true } },
		{ "instructions", "2.00 insn per cycle", { 1500, 250, 250, true }, 500 },
		{ "branches", "", { 400, 500, 500, true } },
		{ "branch-misses", "2.50% of all branches", { 10, 500, 500, true } },
		{ "LLC-loads", "", { 50, 500, 500, true } },
		{ "LLC-load-misses", "10.00% of all accesses", { 5, 500, 500, true } },
		{ "cache-misses", "", { 5, 500, 500, true } },
		{ "instructions:u", "", { 5, 500, 500, true } },
		{ "stalled-cycles-frontend", "", { 0, 500, 0, true } },
	};
	struct count_grid grid = { .elapsed_ns = 1000 };
	struct counter_list named = { 0 };
	struct buffer text = { 0 };
	struct error err;

	vector_push(&grid.cpus, ANY_CPU);
	vector_push(&grid.threads, (struct counted_thread){ 1, 1 });
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(counters_parse(cases[i].name, &named, &err), 0);
		named.items[i].since_ns = cases[i].since_ns;
		grid_add_counter(&grid, &named.items[i])->now[0] = cases[i].reading;
	}
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		buffer_clear(&text);
		counter_format_figure(&text, &grid, &grid.counters.items[i], 0);
		assert_string_equal(buffer_text(&text), cases[i].figure);
	}
	buffer_free(&text);
	vector_free(&named);
	grid_free(&grid);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_cpu_map),
		cmocka_unit_test(names_select_the_kernels_events),
		cmocka_unit_test(figures_use_scaled_counts_over_their_own_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
