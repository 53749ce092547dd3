#include <ttop/process/task.h>

#include "tests/support/unit.h"

/* @words is a literal, whose own final NUL does not count. */
#define assert_formats(words, comm, expected)                              \
	do {                                                               \
		struct buffer out = { 0 };                                 \
		command_line_format(&out, words, sizeof(words) - 1, comm); \
		assert_string_equal(buffer_text(&out), expected);          \
		buffer_free(&out);                                         \
	} while (0)

static void a_title_loses_its_padding(void **state)
{
	assert_formats("nginx: worker\0\0\0", "nginx", "\"nginx: worker\"");
	assert_formats("idle\0\0\0", "server", "idle");
	assert_formats("worker\0\0\0\0\0\0\0\0", "worker", "worker");
	assert_formats("cut", "server", "cut");
}

static void empty_arguments_stay(void **state)
{
	assert_formats("/bin/echo\0\0\0", "echo", "/bin/echo \"\" \"\"");
	assert_formats("sh\0-c\0\0", "dash", "sh -c \"\"");
	assert_formats("", "kworker", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_title_loses_its_padding),
		cmocka_unit_test(empty_arguments_stay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
