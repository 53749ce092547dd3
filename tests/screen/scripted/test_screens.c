/*
 * Keys in, screen out. Each case's screen is in expected/NAME.txt; with TTOP_ACCEPT_SCREENS set,
 * those files are written instead, to be reviewed with git diff.
 */
#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <wchar.h>

#include "tests/support/scene.h"
#include "tests/support/seeded.h"
#include "tests/support/unit.h"
#include "ui/screen/screen_private.h"

extern const struct pane_class syscalls_pane, default_pane;

struct script {
	const char *name;
	const char *keys; /* names as in the help; other words are typed, with _ for a space */
	int width, height;
	bool ascii, has_default_pane, is_live;
};

struct stage {
	struct scene scene;
	struct screen *screen;
	SCREEN *curses;
	FILE *nowhere;
};

static const struct script scripts[] = {
	{ "stream", "" },
	{ "stream_wide", "Up Up", 140, 30 },
	{ "stream_ascii", "i", .ascii = true },
	{ "stream_sideways", "i Right Right" },
	{ "stream_search_opened", "/ libssl Enter Enter" },
	{ "stream_never_found", "i m" },
	{ "stream_routine", "i f r" },
	{ "search_missing", "/ zebra" },
	{ "filter_applied", "\\ comm=nginx_and_not_errno=enoent Enter" },
	{ "filter_mistake", "\\ pid>1_and_errno=EACES Enter" },
	{ "filter_unknown_field", "\\ nginx_pth~x Enter" },
	{ "filter_completion", "\\ er Tab =econn Tab" },
	{ "filter_editing",
	  "\\ one_two_three Ctrl-W Ctrl-A Ctrl-Y Ctrl-K Enter \\ Ctrl-U Up Ctrl-T" },
	{ "filter_cancelled", "i \\ cron Enter \\ Ctrl-U nginx Esc" },
	{ "hide_and_keep", "i / 5432 Enter - v +" },
	{ "top", "v" },
	{ "top_wide", "v Down", 140, 30 },
	{ "top_by_process", "i v b" },
	{ "top_by_path_sorted", "i v b b b b > > > I" },
	{ "top_drilled", "v Down Enter" },
	{ "top_returned", "i v Down Enter Esc" },
	{ "top_by_fields", "i B comm,pa Tab Enter # dur Enter" },
	{ "top_by_fields_listed", "B comm, Tab" },
	{ "top_by_fields_mistake", "B comm,erno Enter" },
	{ "top_by_fields_kept", "i B errno,failed Enter Down +" },
	{ "sum_picker", "# Enter #" },
	{ "tree_summed", "v v # dur Enter" },
	{ "flame_summed", "V # dur Enter Down", 80, 14 },
	{ "tree", "v v" },
	{ "tree_callers_unfolded", "v v I *", 80, 34 },
	{ "tree_folded", "v v Left Down Right" },
	{ "tree_drilled", "v v / auth Enter Enter" },
	{ "flame", "V", 80, 14 },
	{ "flame_zoomed", "V Down Right Right Enter / open Enter", 80, 14 },
	{ "flame_ascii", "V", 80, 14, true },
	{ "inspector", "/ htpasswd Enter Enter" },
	{ "thread", "/ htpasswd Enter t" },
	{ "help", "?" },
	{ "help_end", "? End" },
	{ "save_as", "S Ctrl-U out.txt Tab Right Tab Right" },
	{ "default_pane", "i", 140, 20, .has_default_pane = true },
	{ "default_pane_by_field", "i v b b b", .has_default_pane = true },
	{ "too_small", "Enter", 20, 3 },
};

static void add_story(struct scene *scene)
{
	static const struct scene_call calls[] = {
		{ "app",
		  "openat",
		  "/opt/lib/libssl.so.3",
		  7,
		  ENOENT,
		  900,
		  { "open", "dl_load", "main" } },
		{ "app", "stat", "/opt/lib", 7, ENOENT, 700, { "stat", "dl_load", "main" } },
		{ "cron",
		  "stat",
		  "/etc/cron.allow",
		  402,
		  ENOENT,
		  4000,
		  { "stat", "allowed", "main" } },
		{ "app",
		  "openat",
		  "/usr/local/lib/libssl.so.3",
		  7,
		  ENOENT,
		  900,
		  { "open", "dl_load", "main" } },
		{ "app", "openat", "/lib/libssl.so.3", 7, .flags = EVENT_FOUND | EVENT_QUIET },
		{ "app",
		  "openat",
		  "/opt/lib/libfoo.so.1",
		  7,
		  ENOENT,
		  900,
		  { "open", "dl_load", "main" } },
		{ "app",
		  "openat",
		  "/lib/libfoo.so.1",
		  7,
		  ENOENT,
		  900,
		  { "open", "dl_load", "main" } },
		{ "nginx",
		  "read",
		  NULL,
		  871,
		  EAGAIN,
		  300,
		  { "read", "serve", "main" },
		  EVENT_ROUTINE },
		{ "nginx",
		  "openat",
		  "/srv/\033[2J\xff/\xe6\x97\xa5\xe6\x9c\xac/e\xcc\x81",
		  871,
		  ENOENT,
		  8000,
		  { "open", "send_file", "serve", "main" } },
		{ "nginx",
		  "openat",
		  "/srv/www/customers/example.org/private/.htpasswd",
		  871,
		  EACCES,
		  12000,
		  { "open", "read_auth", "serve", "main" } },
	};
	static const struct scene_call refused = { "billing",
						   "connect",
						   "127.0.0.1:5432",
						   2214,
						   ECONNREFUSED,
						   61000,
						   { "connect", "db_open", "main" } };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		if (i == 7) {
			for (int repeat = 0; repeat < 8; repeat++, scene->time_ns += 4 * NS_PER_S)
				scene_add(scene, &refused);
			scene_add_gap(scene, 12);
		}
		scene_add(scene, &calls[i]);
	}
}

static void settle(struct stage *stage)
{
	scene_publish(&stage->scene);
	while (screen_tick(stage->screen))
		;
	screen_draw(stage->screen);
}

static void open_stage(struct stage *stage, const struct script *script, size_t history_bytes)
{
	static const struct pane_entry own[2] = { { &syscalls_pane, SOURCE_SYSCALLS, "1",
						    "Syscalls" } };
	static const struct pane_entry plain[2] = { { &default_pane, SOURCE_SYSCALLS, "0",
						      "Plain" } };

	assert_non_null(setlocale(LC_CTYPE, script->ascii ? "C" : "C.UTF-8"));
	setenv("NO_COLOR", "1", 1);
	stage->nowhere = fopen("/dev/null", "r+");
	stage->curses = newterm("xterm", stage->nowhere, stage->nowhere);
	assert_non_null(stage->curses);
	resize_term(script->height ? script->height : 24, script->width ? script->width : 80);
	canvas_init();
	(script->is_live ? scene_open_live : scene_open)(&stage->scene, history_bytes);
	add_story(&stage->scene);
	stage->screen = screen_alloc(&(struct ui_options){ stage->scene.engine },
				     script->has_default_pane ? plain : own);
	settle(stage);
}

static void close_stage(struct stage *stage)
{
	screen_free(stage->screen);
	engine_free(stage->scene.engine);
	endwin();
	delscreen(stage->curses);
	fclose(stage->nowhere);
}

static void press(struct stage *stage, const char *keys)
{
	for (size_t length; *keys; keys += length + (keys[length] == ' ')) {
		length = strcspn(keys, " ");

		int key = key_named(keys, length);

		for (size_t i = 0; i < (key ? 1 : length); i++) {
			screen_key(stage->screen, key ? key : keys[i] == '_' ? ' ' : keys[i]);
			settle(stage);
		}
	}
}

static const char *read_screen(struct buffer *out)
{
	buffer_clear(out);
	for (int y = 0; y < LINES; y++) {
		wchar_t row[1024] = { 0 };

		mvinnwstr(y, 0, row, ARRAY_SIZE(row) - 1);
		for (const wchar_t *c = row; *c; c++)
			utf8_encode(out, *c);
		while (out->length && out->data[out->length - 1] == ' ')
			out->length--;
		buffer_add_char(out, '\n');
	}
	return buffer_text(out);
}

static void the_screen_is_as_expected(void **state)
{
	const struct script *script = *state;
	char *path = xasprintf("%s/tests/screen/scripted/expected/%s.txt", getenv("TTOP_SOURCE"),
			       script->name);
	struct buffer shown = { 0 }, expected = { 0 };
	struct stage stage;

	open_stage(&stage, script, 0);
	press(&stage, script->keys);
	read_screen(&shown);
	close_stage(&stage);
	if (getenv("TTOP_ACCEPT_SCREENS")) {
		FILE *file = fopen(path, "w");

		assert_true(file && fputs(shown.data, file) >= 0 && !fclose(file));
	}
	assert_int_equal(file_read(&expected, MIB, "%s", path), 0);
	assert_string_equal(shown.data, expected.data);
	buffer_free(&shown);
	buffer_free(&expected);
	free(path);
}

static void flood(struct stage *stage, int count)
{
	char path[32];

	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "/flood/%d", i);
		scene_add(&stage->scene, &(struct scene_call){ "noisy", "stat", path, 9, ENOENT });
	}
	settle(stage);
}

static void the_selection_stays_with_its_group(void **state)
{
	struct buffer shown = { 0 };
	struct stage stage;

	open_stage(&stage, &scripts[0], 0);
	press(&stage, "v / cron Enter");
	flood(&stage, 100);
	assert_string_equal(pane_selected_event(stage.screen->pane)->task->comm, "cron");
	assert_contains(read_screen(&shown), "\n+   100 ");
	close_stage(&stage);
	buffer_free(&shown);
}

static void a_flood_evicts_neither_paused_rows_nor_groups(void **state)
{
	struct buffer shown = { 0 };
	struct stage stage;

	open_stage(&stage, &scripts[0], MIB);
	press(&stage, "Space");
	flood(&stage, 30000);
	press(&stage, "/ htpasswd Enter");
	assert_contains(read_screen(&shown), "PAUSED +30.0k");
	assert_string_equal(pane_selected_event(stage.screen->pane)->task->comm, "nginx");
	press(&stage, "Space n");
	assert_contains(read_screen(&shown), "No row has 'htpasswd'");
	press(&stage, "v");
	assert_contains(read_screen(&shown), "read_auth");
	close_stage(&stage);
	buffer_free(&shown);
}

static void the_top_view_counts_through_a_pause(void **state)
{
	struct buffer shown = { 0 };
	struct stage stage;

	open_stage(&stage, &scripts[0], MIB);
	press(&stage, "v v V Space");
	for (int i = 0; i < 30; i++)
		flood(&stage, 1000);
	assert_null(strstr(read_screen(&shown), "noisy"));
	press(&stage, "Space");
	assert_contains(read_screen(&shown), "> 30.0k ");
	assert_null(strstr(shown.data, "missed"));
	press(&stage, "v");
	assert_contains(read_screen(&shown), "callees first, missed ");
	close_stage(&stage);
	buffer_free(&shown);
}

static void try_library(struct stage *stage, const char *path, int error)
{
	scene_add(&stage->scene,
		  &(struct scene_call){ "late", "openat", path, 11, error,
					.flags = error ? 0 : EVENT_FOUND | EVENT_QUIET });
}

static void a_search_that_finds_its_file_late_loses_its_row(void **state)
{
	struct buffer shown = { 0 };
	struct stage stage;

	open_stage(&stage, &scripts[0], 0);

	const struct view *view = pane_view(stage.screen->pane);
	uint64_t accepted = view->accepted, noise = view->noise;

	try_library(&stage, "/a/libslow.so", ENOENT);
	try_library(&stage, "/b/libslow.so", ENOENT);
	try_library(&stage, "/a/libgone.so", ENOENT);
	try_library(&stage, "/b/libgone.so", ENOENT);
	flood(&stage, 1);
	press(&stage, "Up");
	assert_contains(read_screen(&shown), "libslow.so: tried 2");
	try_library(&stage, "/c/libslow.so", 0);
	settle(&stage);
	try_library(&stage, "/c/libgone.so", ENOENT);
	settle(&stage);
	assert_null(strstr(read_screen(&shown), "libslow"));
	assert_contains(shown.data, "libgone.so: tried 3");
	assert_string_equal(search_file_name(pane_selected_event(stage.screen->pane)),
			    "libgone.so");
	assert_int_equal(view->accepted, accepted + 4);
	assert_int_equal(view->noise, noise + 2);
	close_stage(&stage);
	buffer_free(&shown);
}

static void hold_back_since_now(void *context)
{
	const struct scene *scene = context;

	source_set_held_since(engine_source(scene->engine, SOURCE_SYSCALLS), scene->time_ns);
}

static void hold_back_nothing(void *context)
{
	const struct scene *scene = context;

	source_set_held_since(engine_source(scene->engine, SOURCE_SYSCALLS), 0);
}

static void no_search_fails_while_its_events_are_held_back(void **state)
{
	struct buffer shown = { 0 };
	struct stage stage;

	open_stage(&stage, &(struct script){ .is_live = true }, 0);
	press(&stage, "m v b b b b");
	try_library(&stage, "/a/libslow.so", ENOENT);
	try_library(&stage, "/a/libgone.so", ENOENT);
	capture_call(stage.scene.engine, hold_back_since_now, &stage.scene);
	settle(&stage);
	engine_stop(stage.scene.engine);
	settle(&stage);
	assert_null(strstr(read_screen(&shown), "/a/lib"));
	try_library(&stage, "/b/libslow.so", 0);
	capture_call(stage.scene.engine, hold_back_nothing, &stage.scene);
	settle(&stage);
	assert_contains(read_screen(&shown), "/a/libgone.so");
	assert_null(strstr(shown.data, "libslow"));
	close_stage(&stage);
	buffer_free(&shown);
}

static void any_keys_at_any_size_keep_the_screen_whole(void **state)
{
	static const char *const keys[] = { "Up", "Down", "Left",  "Right", "PgUp", "PgDn",
					    "g",  "G",	  "Enter", "Esc",   "Esc",  "Space",
					    "v",  "v",	  "b",	   ">",	    "<",    "I",
					    "*",  "i",	  "t",	   "/",	    "n",    "N",
					    "\\", "+",	  "-",	   "m",	    "r",    "f",
					    "?",  "o",	  "y",	   "Tab",   "B",    "#" };
	struct buffer shown = { 0 };
	struct stage stage;
	uint64_t seed = 4;

	open_stage(&stage, &scripts[0], MIB);
	for (int round = 0; round < 3000; round++) {
		if (!seeded_below(&seed, 10))
			resize_term(1 + (int)seeded_below(&seed, 60),
				    1 + (int)seeded_below(&seed, 200));
		if (!seeded_below(&seed, 100))
			flood(&stage, 1500);
		if (!seeded_below(&seed, 50))
			add_story(&stage.scene);
		press(&stage, keys[seeded_below(&seed, ARRAY_SIZE(keys))]);
		if (COLS >= 40 && LINES >= 8)
			assert_contains(read_screen(&shown), " lost ");
		else if (COLS >= 9)
			assert_contains(read_screen(&shown), "too small");
	}
	close_stage(&stage);
	buffer_free(&shown);
}

static void no_key_has_two_actions(void **state)
{
	for (const struct action_info *info = action_table; info->help; info++)
		for (const char *name = info->keys; name && *name; name += strspn(name, " ")) {
			assert_int_equal(action_of_key(key_named(name, strcspn(name, " "))),
					 info->action);
			name += strcspn(name, " ");
		}
	for (int number = 7; number <= 9; number++)
		assert_int_equal(action_of_key(PRESS_F0 + number), ACTION_NONE);
}

int main(void)
{
	struct CMUnitTest tests[7 + ARRAY_SIZE(scripts)] = {
		cmocka_unit_test(the_selection_stays_with_its_group),
		cmocka_unit_test(a_flood_evicts_neither_paused_rows_nor_groups),
		cmocka_unit_test(any_keys_at_any_size_keep_the_screen_whole),
		cmocka_unit_test(the_top_view_counts_through_a_pause),
		cmocka_unit_test(a_search_that_finds_its_file_late_loses_its_row),
		cmocka_unit_test(no_search_fails_while_its_events_are_held_back),
		cmocka_unit_test(no_key_has_two_actions),
	};

	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		tests[7 + i] = (struct CMUnitTest){ scripts[i].name, the_screen_is_as_expected,
						    .initial_state = (void *)&scripts[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
