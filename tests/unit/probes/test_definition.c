#include <ttop/sources/probe_definition.h>

#include "tests/support/unit.h"

static struct probe_definition parse(const char *text, const char *binary)
{
	struct probe_definition definition;
	struct error err;

	if (probe_definition_parse(&definition, text, binary, &err))
		fail_msg("%s: %s", text, err.text);
	return definition;
}

static void test_the_perf_form(void **state)
{
	struct probe_definition d =
		parse("vfs_getname=getname_flags:72 pathname=result->name:string", NULL);

	assert_int_equal(d.syntax, PROBE_SYNTAX_POINT);
	assert_string_equal(d.name, "vfs_getname");
	assert_string_equal(d.function, "getname_flags");
	assert_true(d.has_line);
	assert_int_equal(d.line, 72);
	assert_int_equal(d.arguments.count, 1);
	assert_string_equal(d.arguments.items[0].name, "pathname");
	assert_string_equal(d.arguments.items[0].expression, "result->name");
	assert_string_equal(d.arguments.items[0].type, "string");
	probe_definition_free(&d);
}

static void test_syntaxes_are_told_apart(void **state)
{
	static const struct {
		const char *text, *binary;
		enum probe_syntax syntax;
		const char *canonical;
	} cases[] = {
		{ "sched:sched_switch", NULL, PROBE_SYNTAX_EVENT },
		{ "9p/9p_client_req", "/bin/a", PROBE_SYNTAX_EVENT, "9p:9p_client_req" },
		{ "sched:sched_switch if prev_comm == \"a  #b\"", NULL, PROBE_SYNTAX_EVENT },
		{ "r10:g/n vfs_read $retval", NULL, PROBE_SYNTAX_RAW },
		{ "p vfs_read", NULL, PROBE_SYNTAX_RAW },
		{ "s:lat u64 ns; pid_t pid", NULL, PROBE_SYNTAX_RAW },
		{ "p x", "/bin/a", PROBE_SYNTAX_POINT, "/bin/a:p x" },
		{ "f:12 x", NULL, PROBE_SYNTAX_POINT },
		{ "p:n=f x", NULL, PROBE_SYNTAX_POINT, "p/n=f x" },
		{ "select nfds", "libc", PROBE_SYNTAX_POINT, "\"libc\":select nfds" },
		{ "x=select a.p from s as a join e as b on a.p = b.p", NULL, PROBE_SYNTAX_SQL },
		{ "fs/namei.c:200 result", NULL, PROBE_SYNTAX_POINT },
		{ "/bin/a:src/a.c:3", "/bin/b", PROBE_SYNTAX_POINT },
		{ "/bin/a:ns::f%time this->n if n > 1", NULL, PROBE_SYNTAX_POINT },
		{ "f.*@a.c%return", NULL, PROBE_SYNTAX_POINT },
		{ "%py:gc", "/my bin", PROBE_SYNTAX_POINT, "\"/my bin\":%py:gc" },
		{ " \tf+0x10\xc2\xa0  %di:s32 ", NULL, PROBE_SYNTAX_POINT, "f+16 %di:s32" },
		{ "\"a::operator+\":2", NULL, PROBE_SYNTAX_POINT },
		{ "sched:sched_wak* if pid > 1", NULL, PROBE_SYNTAX_EVENT },
		{ "libc.so.6:getenv%return", NULL, PROBE_SYNTAX_POINT,
		  "\"libc.so.6\":getenv%return" },
		{ "f(int, char *) n", "/a", PROBE_SYNTAX_POINT, "/a:\"f(int, char *)\" n" },
		{ "mem:0x1000/8:rw", NULL, PROBE_SYNTAX_WATCH },
		{ "w=mem:ns::total", "/a", PROBE_SYNTAX_WATCH, "w=/a:mem:ns::total" },
		{ "/a:mem:total", NULL, PROBE_SYNTAX_WATCH },
		{ "mem:12", NULL, PROBE_SYNTAX_POINT, "\"mem\":12" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct probe_definition d = parse(cases[i].text, cases[i].binary);
		struct buffer text = { 0 };

		probe_definition_format(&text, &d);
		assert_string_equal(buffer_text(&text), cases[i].canonical ?: cases[i].text);
		assert_int_equal(d.syntax, cases[i].syntax);
		buffer_free(&text);
		probe_definition_free(&d);
	}
}

static void test_lists_are_split(void **state)
{
	static const char *const cases[][2] = {
		{ "a,b n if n > 1", "a n if n > 1|b n if n > 1|" },
		{ "sched:a,b,irq:c", "sched:a|sched:b|irq:c|" },
		{ "libc:a,b%time", "libc:a%time|libc:b%time|" },
		{ "a,a%return", "a|a%return|" },
		{ "/x:a.c:3,9,f", "/x:a.c:3|/x:a.c:9|/x:f|" },
		{ "f:3,g", "f:3|g|" },
		{ "%p:a,%p:b", "%p:a|%p:b|" },
		{ "mem:a,b,mem:0x10", "mem:a|mem:b|mem:0x10|" },
		{ "f(int, long),g<a,b> n", "f(int, long) n|g<a,b> n|" },
		{ "/a,b/prog:f", "/a,b/prog:f|" },
		{ "t::operator, x", "t::operator, x|" },
		{ "x=select a.p,b.q from s", "x=select a.p,b.q from s|" },
	};
	struct name_list items = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct buffer joined = { 0 };

		assert_int_equal(probe_list_split(cases[i][0], &items, &err), 0);
		vector_for_each(item, &items)
			buffer_printf(&joined, "%s|", *item);
		assert_string_equal(joined.data, cases[i][1]);
		buffer_free(&joined);
		name_list_free(&items);
	}
	assert_int_equal(probe_list_split("a, b", &items, &err), -1);
	assert_contains(err.text, "without spaces");
}

static void test_mistakes_are_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "p:a f\np:b g", "one line" },
		{ "f\r", "one line" },
		{ "f if a == \"\n\"", "one line" },
		{ "p:a f # x", "'#'" },
		{ "-:other/probe", "cannot delete" },
		{ "  ", "empty" },
		{ "f \"x", "not closed" },
		{ "1st=f", "cannot be a name" },
		{ "p:../x f", "cannot be a name" },
		{ "f:3%return", "whole function" },
		{ "f:99999999999", "no line number" },
		{ "f+-1", "no offset" },
		{ "f%retrun", "%return or %time" },
		{ "f;x*", "line number" },
		{ "f a=", "an argument is" },
		{ "f if", "a filter must follow" },
		{ "%py:gc", "-x FILE" },
	};
	char endless[PROBE_DEFINITION_MAX + 2] = "";
	struct probe_definition d;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(probe_definition_parse(&d, cases[i][0], NULL, &err), -1);
		assert_contains(err.text, cases[i][1]);
	}
	memset(endless, 'f', sizeof(endless) - 1);
	assert_int_equal(probe_definition_parse(&d, endless, NULL, &err), -1);
	assert_contains(err.text, "at most 4000 bytes");
}

static void test_sets_are_read_however_they_were_saved(void **state)
{
	static const char *const variants[] = {
		"ttop-probe-set 1\na=f x\nsched:sched_switch\n",
		"a=f x\nsched:sched_switch",
		"\xef\xbb\xbfttop-probe-set 1\r\n\r\na=f x\r\nsched:sched_switch\r\n\x1a",
		"# mine\n \t\n  a=f \t x  # why\nsched:sched_switch \n\n",
		"a=f x\rsched:sched_switch\r",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct name_list set = { 0 };
		struct buffer text = { 0 };
		struct error err;

		assert_int_equal(
			probe_set_parse(variants[i], strlen(variants[i]), "set", NULL, &set, &err),
			0);
		probe_set_format(&text, &set);
		assert_string_equal(buffer_text(&text), variants[0]);
		buffer_free(&text);
		name_list_free(&set);
	}
}

static void test_bad_sets_add_nothing(void **state)
{
	static const char *const cases[][2] = {
		{ "f\nttop-probe-set 2\n", "set:2: the set has version 2" },
		{ "f\n\ng\rh\n", "set:3: a definition is one line" },
	};
	struct name_list set = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(
			probe_set_parse(cases[i][0], strlen(cases[i][0]), "set", NULL, &set, &err),
			-1);
		assert_contains(err.text, cases[i][1]);
		assert_int_equal(set.count, 0);
	}
	assert_int_equal(probe_set_parse("\xff\xfeg\0", 4, "set", NULL, &set, &err), -1);
	assert_contains(err.text, "UTF-16");
	name_list_free(&set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_perf_form),
		cmocka_unit_test(test_syntaxes_are_told_apart),
		cmocka_unit_test(test_lists_are_split),
		cmocka_unit_test(test_mistakes_are_refused),
		cmocka_unit_test(test_sets_are_read_however_they_were_saved),
		cmocka_unit_test(test_bad_sets_add_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
