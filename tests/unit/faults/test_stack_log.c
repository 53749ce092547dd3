#include <stdio.h>

#include "src/sources/faults/event/stack_log.h"
#include "tests/support/unit.h"

static void oldest_stacks_are_dropped_whole(void **state)
{
	struct stack_log log = { .capacity = 100 };
	struct buffer read = { 0 };
	uint64_t numbers[50];
	char text[32];

	for (int i = 0; i < 50; i++) {
		numbers[i] =
			stack_log_add(&log, text, (size_t)sprintf(text, "stack number %02d", i));
		for (int old = 0; old <= i; old++) {
			/* Each takes 23 bytes, so four fit. */
			bool kept = i - old < 4;

			buffer_clear(&read);
			sprintf(text, "stack number %02d", old);
			assert_int_equal(stack_log_read(&log, numbers[old], &read), kept);
			assert_string_equal(buffer_text(&read), kept ? text : "");
		}
	}
	buffer_free(&read);
	stack_log_free(&log);
}

static void stack_larger_than_the_log_is_dropped(void **state)
{
	struct stack_log log = { .capacity = 16 };
	struct buffer read = { 0 };

	assert_false(stack_log_read(&log, stack_log_add(&log, "0123456789", 10), &read));
	stack_log_free(&log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(oldest_stacks_are_dropped_whole),
		cmocka_unit_test(stack_larger_than_the_log_is_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
