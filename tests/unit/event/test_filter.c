#include <errno.h>
#include <ttop/event/filter.h>

#include "tests/support/scene.h"
#include "tests/support/unit.h"

static const struct scene_call calls[] = {
	{ "nginx", "openat", "/etc/app.conf", 10, ENOENT, 5000, { "open", "load_config", "main" } },
	{ "sshd", "openat", "/srv/a b\n", 20, EACCES, 2000000, { "open", "serve", "main" } },
	{ "nginx", "read", NULL, 10, EAGAIN, 100, { "read", "serve" }, EVENT_ROUTINE },
	{ "cron", "stat", "/etc/crontab", 30, 0, 1000000 },
};

/* The numbers of the calls that match, asked twice so that remembered answers count too. */
static void assert_chooses(struct scene *scene, const char *text, const char *expected)
{
	struct history history = { 0 };
	struct error err;
	size_t column;
	struct filter *filter = filter_parse(text, &column, &err);

	if (!filter)
		fail_msg("%s: %s", text, err.text);
	history_refresh(&history, engine_store(scene->engine), SOURCE_SYSCALLS);
	for (int round = 0; round < 2; round++) {
		char chosen[ARRAY_SIZE(calls) + 1] = "";

		for (uint64_t number = 0; number < history.end; number++)
			if (filter_matches(filter, history_at(&history, number)))
				chosen[strlen(chosen)] = (char)('0' + number);
		if (strcmp(chosen, expected))
			fail_msg("%s chose '%s', not '%s'", text, chosen, expected);
	}
	history_release(&history);
	filter_free(filter);
}

static void filters_choose_events(void **state)
{
	static const char *const cases[][2] = {
		{ "NGINX", "02" },
		{ "etc", "03" },
		{ "/ETC", "03" },
		{ "inX", "02" },
		{ "nginxx", "" },
		{ "load_conf", "0" },
		{ "20", "1" },
		{ "errno=enoent", "0" },
		{ "errno=13", "1" },
		{ "errno = EWOULDBLOCK", "2" },
		{ "errno!=ENOENT", "123" },
		{ "errno~ea*", "12" },
		{ "path~/etc/*", "03" },
		{ "path~*.conf", "0" },
		{ "path~app", "0" },
		{ "path!~/etc/*", "12" },
		{ "path=/etc", "" },
		{ "path='/srv/a b\\n'", "1" },
		{ "args.filename~cron", "3" },
		{ "comm!=sshd", "023" },
		{ "duration>1ms", "1" },
		{ "duration>=1", "13" },
		{ "duration_ns<5000", "2" },
		{ "ret<0 ret>-12", "02" },
		{ "ret=-0xd", "1" },
		{ "stack~load_config", "0" },
		{ "stack=main", "01" },
		{ "stack~app.c", "012" },
		{ "caller=serve", "12" },
		{ "caller=main", "" },
		{ "failed=false or routine=true", "23" },
		{ "pid<=20 and uid=33 and cpu=1 and type=syscall", "012" },
		{ "cron or nginx and call=read", "23" },
		{ "(cron or nginx) and not name=read", "03" },
		{ "NOT not(sshd)", "1" },
		{ "\"and\"", "" },
	};
	struct buffer term = { 0 };
	struct scene scene;

	scene_open(&scene, 0);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		scene_add(&scene, &calls[i]);
	scene_publish(&scene);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_chooses(&scene, cases[i][0], cases[i][1]);
	filter_format_term(&term, "path", calls[1].path, strlen(calls[1].path));
	assert_chooses(&scene, buffer_text(&term), "1");
	buffer_free(&term);
	engine_free(scene.engine);
}

static void mistakes_are_pointed_at(void **state)
{
	static const struct {
		const char *text;
		size_t column;
		const char *message;
	} cases[] = {
		{ "errno=ENOINT", 6, "Did you mean" },
		{ "a and", 5, "must come here" },
		{ "a (b or c", 2, "not closed" },
		{ "a) b", 1, "not opened" },
		{ "path=", 5, "value must follow" },
		{ "=x", 0, "field name" },
		{ "a 'b", 2, "quote" },
		{ "duration>fast", 9, "not a time" },
		{ "pid=nginx", 4, "number" },
		{ "a && b", 2, "'and'" },
	};
	char deep[FILTER_MAX_LENGTH + 2] = "";
	struct error err;
	size_t column;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_null(filter_parse(cases[i].text, &column, &err));
		assert_contains(err.text, cases[i].message);
		assert_int_equal(column, cases[i].column);
	}
	memset(deep, '(', FILTER_MAX_LENGTH);
	assert_null(filter_parse(deep, &column, &err));
	assert_contains(err.text, "too many parts");
	deep[FILTER_MAX_LENGTH] = '(';
	assert_null(filter_parse(deep, &column, &err));
	assert_contains(err.text, "at most 8192 bytes");
}

static void only_wanted_errnos_are_listed(void **state)
{
	struct id_list errnos = { 0 };
	struct error err;
	size_t column;
	struct filter *filter =
		filter_parse("eagain or errno=ENOTTY and errno!=EINTR", &column, &err);

	filter_list_errnos(filter, &errnos);
	assert_int_equal(errnos.count, 2);
	assert_true(id_list_has(&errnos, EAGAIN) && id_list_has(&errnos, ENOTTY));
	vector_free(&errnos);
	filter_free(filter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_choose_events),
		cmocka_unit_test(mistakes_are_pointed_at),
		cmocka_unit_test(only_wanted_errnos_are_listed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
