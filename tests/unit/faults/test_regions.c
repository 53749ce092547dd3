#include <ttop/sources/faults.h>

#include "tests/support/unit.h"
#include "ui/panes/faults/regions.h"

#define PAGE UINT64_C(4096)
#define TOP (UINT64_C(1) << 40)

static void add(struct regions *regions, pid_t pid, const char *mapping, uint64_t start,
		uint64_t end, uint64_t address)
{
	const struct task *task = task_alloc(&(struct task){ .pid = pid, .tid = pid });
	const struct string *name = string_alloc(mapping, strlen(mapping));
	struct value values[FAULT_FIRST_REGISTER] = {
		[FAULT_ADDRESS] = value_number(VALUE_HEX, address),
		[FAULT_MAPPING] = value_string(VALUE_STRING, name),
		[FAULT_MAPPING_START] = value_number(VALUE_HEX, start),
		[FAULT_MAPPING_END] = value_number(VALUE_HEX, end),
	};
	struct event *event = xmalloc(event_size(ARRAY_SIZE(values)));

	event_pack(event, &(struct event){ (uint64_t)pid, .task = task }, values,
		   ARRAY_SIZE(values));
	regions_add(regions, event);
	free(event);
	shared_put(name);
	shared_put(task);
}

static void growing_mapping_stays_one_and_keeps_its_faults_in_place(void **state)
{
	struct regions regions = { 0 };
	const struct region *stack;

	for (uint64_t pages = 1; pages <= 256; pages++)
		add(&regions, 1, "[stack]", TOP - pages * PAGE, TOP, TOP - pages * PAGE);
	add(&regions, 1, "[stack]", TOP - 1024 * PAGE, TOP, TOP - 1024 * PAGE);
	assert_int_equal(regions.processes.items[0]->regions.count, 1);
	stack = regions.processes.items[0]->regions.items;
	assert_int_equal(stack->counts.minor, 257);
	assert_int_equal(region_part(stack, 0, 4).count, 1);
	assert_int_equal(region_part(stack, 1, 4).count, 0);
	assert_int_equal(region_part(stack, 2, 4).count, 0);
	assert_int_equal(region_part(stack, 3, 4).count, 16);
	regions_free(&regions);
}

static void mappings_are_told_apart_and_sorted(void **state)
{
	struct regions regions = { 0 };
	const struct process_regions *process;

	add(&regions, 1, "[anon]", 8 * PAGE, 9 * PAGE, 8 * PAGE);
	add(&regions, 1, "[anon]", 2 * PAGE, 3 * PAGE, 2 * PAGE);
	add(&regions, 1, "/file", 8 * PAGE, 9 * PAGE, 8 * PAGE);
	add(&regions, 1, "/damaged", 9 * PAGE, 2 * PAGE, UINT64_MAX);
	add(&regions, 1, "/huge", 1, UINT64_MAX, UINT64_MAX - 1);
	process = regions.processes.items[0];
	assert_int_equal(process->regions.count, 5);
	assert_string_equal(process->regions.items[0].name->text, "/damaged");
	assert_int_equal(region_part(&process->regions.items[1], 7, 8).count, 1);
	assert_int_equal(process->regions.items[2].start, 2 * PAGE);
	regions_free(&regions);
}

static void quietest_process_makes_room(void **state)
{
	struct regions regions = { 0 };

	for (pid_t pid = 1; pid <= 300; pid++)
		add(&regions, pid, "[anon]", PAGE, 2 * PAGE, PAGE);
	assert_int_equal(regions.processes.count, 256);
	assert_null(map_get(&regions.by_pid, 44));
	assert_non_null(map_get(&regions.by_pid, 45));
	regions_free(&regions);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(growing_mapping_stays_one_and_keeps_its_faults_in_place),
		cmocka_unit_test(mappings_are_told_apart_and_sorted),
		cmocka_unit_test(quietest_process_makes_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
