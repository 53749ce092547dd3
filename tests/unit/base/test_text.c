#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/units.h>

#include "tests/support/seeded.h"
#include "tests/support/unit.h"

#define assert_writes(expected, function, ...)                    \
	do {                                                      \
		struct buffer out = { 0 };                        \
		function(&out, __VA_ARGS__);                      \
		assert_string_equal(buffer_text(&out), expected); \
		buffer_free(&out);                                \
	} while (0)
#define assert_escapes(function, text, expected) \
	assert_writes(expected, function, text, sizeof(text) - 1)

static void control_characters_are_escaped(void **state)
{
	assert_escapes(escape_text, "a\033[2J\r\n\t\\b", "a\\x1b[2J\\r\\n\\t\\\\b");
	assert_escapes(escape_text, "\x9b \xc2\x9b \x7f", "\\x9b \\xc2\\x9b \\x7f");
	assert_escapes(escape_text, "\xe2\x80\xae", "\\xe2\\x80\\xae");
	assert_escapes(escape_text, "\xc0\xaf \xed\xa0\x80 \xe2\x82",
		       "\\xc0\\xaf \\xed\\xa0\\x80 \\xe2\\x82");
	assert_escapes(escape_text, "d\xc3\xa9j\xc3\xa0 \"x\"", "d\xc3\xa9j\xc3\xa0 \"x\"");
}

static void arguments_are_quoted_only_when_ambiguous(void **state)
{
	assert_escapes(escape_argument, "/etc/hosts", "/etc/hosts");
	assert_escapes(escape_argument, "", "\"\"");
	assert_escapes(escape_argument, "a, b", "\"a, b\"");
	assert_escapes(escape_argument, "<unreadable>", "\"<unreadable>\"");
	assert_escapes(escape_argument, "a\"\n", "\"a\\\"\\n\"");
}

static void json_doubles_backslashes_only_beside_invalid_bytes(void **state)
{
	assert_escapes(escape_json, "a\\\"\n", "\"a\\\\\\\"\\u000a\"");
	assert_escapes(escape_json, "\\\xff", "\"\\\\\\\\\\\\xff\"");
}

static size_t unescape(const char *text, char *out)
{
	size_t length = 0;

	for (; *text; text++) {
		char c = *text;

		if (c == '\\' && *++text == 'x') {
			c = (char)strtol((char[]){ text[1], text[2], 0 }, NULL, 16);
			text += 2;
		} else if (c == '\\') {
			c = "\n\r\t\\"[strcspn("nrt\\", (char[]){ *text, 0 })];
		}
		out[length++] = c;
	}
	return length;
}

static void any_bytes_come_back_and_none_steers_a_terminal(void **state)
{
	static const char alphabet[] = "a\\x1n\n\033\0\x7f\x80\x9b\xc2\xc3\xa9\xe2\xae\xf0\x9f\xff";
	struct buffer out = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 50000; round++) {
		char bytes[12], back[sizeof(bytes)];
		size_t length = seeded_below(&seed, sizeof(bytes) + 1);
		uint32_t code;

		for (size_t i = 0; i < length; i++)
			bytes[i] = alphabet[seeded_below(&seed, sizeof(alphabet) - 1)];
		buffer_clear(&out);
		escape_text(&out, bytes, length);
		assert_int_equal(unescape(buffer_text(&out), back), length);
		assert_memory_equal(back, bytes, length);
		for (size_t at = 0, size; at < out.length; at += size) {
			size = utf8_decode(out.data + at, out.length - at, &code);
			assert_true(size && code >= ' ' && (code < 0x7f || code > 0x9f));
		}
	}
	buffer_free(&out);
}

static void times_sizes_and_ranges_are_read(void **state)
{
	static const char *const bad[] = { "",	  "s",	  "-1s", "1x",
					   "1e3", "0x10", "nan", "99999999999h" };
	struct id_list ids = { 0 };
	struct error err;
	uint64_t ns;
	size_t bytes;

	assert_true(!parse_duration("1.5ms", 1, &ns, &err) && ns == 1500000);
	assert_true(!parse_duration("2", NS_PER_S, &ns, &err) && ns == 2 * NS_PER_S);
	assert_true(!parse_duration(".5m", 1, &ns, &err) && ns == 30 * NS_PER_S);
	assert_true(!parse_size("8m", &bytes, &err) && bytes == 8 * MIB);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(parse_duration(bad[i], 1, &ns, &err), -1);
		assert_int_equal(err.status, EXIT_USAGE);
	}
	assert_int_equal(parse_ranges("0,2-3,2", 7, &ids, &err), 0);
	assert_int_equal(ids.count, 3);
	assert_memory_equal(ids.items, ((int[]){ 0, 2, 3 }), 3 * sizeof(int));
	assert_int_equal(parse_ranges("3-2", 7, &ids, &err), -1);
	assert_int_equal(parse_ranges("1,", 7, &ids, &err), -1);
	assert_int_equal(parse_ranges("8", 7, &ids, &err), -1);
	vector_free(&ids);
}

static void figures_round_across_units(void **state)
{
	assert_writes("999 ns", format_duration, 999);
	assert_writes("12 us", format_duration, 12400);
	assert_writes("1.00 ms", format_duration, 999600);
	assert_writes("9999", format_count, 9999);
	assert_writes("10.0k", format_count, 10000);
	assert_writes("1.00M", format_count, 999600);
	assert_writes("  0.005", buffer_add_fixed, 5, 3, 7);
	assert_writes("-9223372036854775808", buffer_add_signed, INT64_MIN);
}

static void errnos_have_names(void **state)
{
	assert_int_equal(errno_parse("enoent"), ENOENT);
	assert_int_equal(errno_parse("13"), EACCES);
	assert_int_equal(errno_parse("EWOULDBLOCK"), EAGAIN);
	assert_int_equal(errno_parse("0"), 0);
	assert_string_equal(errno_name(512), "ERESTARTSYS");
	assert_true(errno_is_restart(516) && !errno_is_restart(515) && !errno_is_restart(EINTR));
}

static void near_names_are_found(void **state)
{
	struct suggestion near = { "opneat" }, far = { "zzzzzz" };

	suggestion_offer(&near, "open");
	suggestion_offer(&near, "openat");
	suggestion_offer(&far, "openat");
	assert_string_equal(near.best, "openat");
	assert_null(far.best);
	assert_true(fuzzy_score("read", "read") > fuzzy_score("read", "vfs_read"));
	assert_true(fuzzy_score("read", "vfs_read") > fuzzy_score("read", "kthread"));
	assert_true(fuzzy_score("vfsrd", "vfs_read") > FUZZY_NO_MATCH);
	assert_true(fuzzy_score("daer", "vfs_read") == FUZZY_NO_MATCH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(control_characters_are_escaped),
		cmocka_unit_test(arguments_are_quoted_only_when_ambiguous),
		cmocka_unit_test(json_doubles_backslashes_only_beside_invalid_bytes),
		cmocka_unit_test(any_bytes_come_back_and_none_steers_a_terminal),
		cmocka_unit_test(times_sizes_and_ranges_are_read),
		cmocka_unit_test(figures_round_across_units),
		cmocka_unit_test(errnos_have_names),
		cmocka_unit_test(near_names_are_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
