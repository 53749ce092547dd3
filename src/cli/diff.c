/* ttop diff */
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/formats/changes.h>
#include <ttop/sources/sources.h>

#include "command.h"
#include "ui/ui.h"

#define DEFAULT_CHANGES 20
#define MOST_CHANGES 1000000

struct diff_settings {
	uint64_t limit;
	bool with_minor, has_weight, by_time;
};

/* A recording. Its engine owns the types of its events. */
struct input {
	const char *path;
	struct replay *replay;
	struct engine *engine;
	struct totals totals;
};

struct diff_session {
	struct invocation *invocation;
	struct input inputs[SIDE_COUNT];
	struct filter *filter;
	struct output output;
	struct diff *diff;
};

static struct diff_settings *settings_of(const struct invocation *invocation)
{
	return invocation->settings;
}

static int set_limit(struct invocation *invocation, const char *number, struct error *err)
{
	return parse_number(number, 1, MOST_CHANGES, &settings_of(invocation)->limit, err);
}

static int set_all(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->with_minor = true;
	return 0;
}

static int set_sum(struct invocation *invocation, const char *field, struct error *err)
{
	struct diff_settings *settings = settings_of(invocation);

	if (strcmp(field, "count") && strcmp(field, "duration") && strcmp(field, "duration_ns"))
		return error_usage(err, "a diff has no sum of '%s'. Choose duration or count.",
				   field);
	settings->has_weight = true;
	settings->by_time = strcmp(field, "count");
	return 0;
}

static const struct option_spec options[] = {
	{ "max-changes", 0, "N", "print up to N changes instead of 20", set_limit },
	{ "all", 0, NULL, "all changes, even those that good runs have too", set_all },
	{ "sum", 0, "WEIGHT", "weigh the flame graph and --folded by duration or count", set_sum },
	{ NULL },
};

static int open_input(struct diff_session *session, enum side side, struct error *err)
{
	struct input *input = &session->inputs[side];
	struct engine_options engine = session->invocation->engine;

	memcpy(engine.classes, source_classes, sizeof(engine.classes));
	engine.interactive = side == SIDE_BAD && !session->invocation->batch;
	input->replay = replay_open(input->path, err);
	input->engine = input->replay ? engine_alloc(&engine, err) : NULL;
	if (!input->engine)
		return -1;
	/* The screen's other panes show the bad run. */
	if (!engine.interactive)
		store_forget_when_read(engine_store(input->engine));
	return 0;
}

static int prepare(struct diff_session *session, struct error *err)
{
	struct invocation *invocation = session->invocation;
	const struct name_list *paths = &invocation->operands;

	if (paths->count != SIDE_COUNT)
		return error_usage(err, "ttop diff takes two recordings: GOOD BAD. Make each with "
					"'ttop trace -g --explain -w FILE COMMAND'.");
	if (!strcmp(paths->items[SIDE_GOOD], "-") && !strcmp(paths->items[SIDE_BAD], "-"))
		return error_usage(err, "standard input holds only one recording. Name a file.");
	for (enum side side = 0; side < SIDE_COUNT; side++)
		name_list_add(&invocation->inputs, session->inputs[side].path = paths->items[side]);
	if (option_parse_filter(&session->filter, "--filter", invocation->filter, err) ||
	    invocation_open_output(invocation, &session->output, err) ||
	    open_input(session, SIDE_GOOD, err) || open_input(session, SIDE_BAD, err))
		return -1;

	unsigned int good = replay_sources(session->inputs[SIDE_GOOD].replay);
	unsigned int bad = replay_sources(session->inputs[SIDE_BAD].replay);

	if (good && bad && !(good & bad))
		return error_set(err,
				 "%s and %s hold different kinds of events. Make both with the "
				 "same subcommand.",
				 paths->items[SIDE_GOOD], paths->items[SIDE_BAD]);
	return 0;
}

static void take_event(struct diff_session *session, enum side side, const struct event *event)
{
	struct totals *totals = &session->inputs[side].totals;

	if (event->flags & (EVENT_GAP | EVENT_LOST_ROWS) ||
	    filter_matches(session->filter, event)) {
		totals_count(totals, event);
		diff_add(session->diff, side, event);
	} else if (!(event->flags & EVENT_QUIET)) {
		totals->filtered++;
	}
}

static void read_input(struct diff_session *session, enum side side)
{
	struct input *input = &session->inputs[side];
	struct cursor *cursor = cursor_alloc(engine_store(input->engine));
	uint64_t changes = 0;

	replay_start(input->replay, input->engine);
	for (bool has_ended = false; !has_ended;) {
		changes = engine_wait_for_change(input->engine, changes,
						 monotonic_ns() + NS_PER_S / 10);
		has_ended = replay_status(input->replay).state != REPLAY_READING;
		for (const struct event *event; (event = cursor_next(cursor));) {
			while (!stack_is_named(event->stack))
				changes = engine_wait_for_change(input->engine, changes,
								 monotonic_ns() + NS_PER_S / 10);
			take_event(session, side, event);
		}
	}
	cursor_free(cursor);
	diff_end_run(session->diff, side,
		     &(struct diff_run){ input->path, engine_info(input->engine),
					 replay_sources(input->replay),
					 replay_description(input->replay),
					 replay_status(input->replay).state != REPLAY_WHOLE });
	for (char *notice; (notice = engine_take_notice(input->engine)); free(notice))
		print_notice(notice);
}

/* Only a recording that has been read knows its fields. A filter learns those of one engine. */
static int read_inputs(struct diff_session *session, struct error *err)
{
	const char *filter = session->invocation->filter;
	struct name_list known = { 0 };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		filter_free(session->filter);
		session->filter = NULL;
		if (option_parse_filter(&session->filter, "--filter", filter, err))
			break;
		read_input(session, side);
		engine_list_fields(session->inputs[side].engine, &known);
	}

	int result = option_check_filter(session->filter, "--filter", filter, &known, err);

	name_list_free(&known);
	return result;
}

static bool is_by_time(const struct diff_session *session)
{
	const struct diff_settings *settings = settings_of(session->invocation);

	return settings->has_weight ? settings->by_time : diff_prefers_time(session->diff);
}

static int print(struct diff_session *session, struct error *err)
{
	const struct invocation *invocation = session->invocation;
	const struct diff_settings *settings = settings_of(invocation);
	const struct input *bad = &session->inputs[SIDE_BAD];
	size_t limit = settings->limit ?: settings->with_minor ? SIZE_MAX : DEFAULT_CHANGES;
	struct trace_info info = engine_info(bad->engine);
	struct name_list remarks = { 0 };
	int result = 0;

	if (invocation->json)
		result = changes_write_json(&session->output, session->diff, limit, &info,
					    &bad->totals, err);
	else if (invocation->folded)
		result = changes_write_folded(&session->output, session->diff, is_by_time(session),
					      err);
	else
		diff_format(&session->output.pending, session->diff, limit);
	if (invocation->json)
		change_list_remarks(diff_changes(session->diff), limit, &remarks);
	vector_for_each(line, invocation->folded ? &diff_changes(session->diff)->remarks : &remarks)
		print_notice(*line);
	name_list_free(&remarks);
	if (result && !session->output.reader_left)
		return -1;
	if (!result && output_finish(&session->output, err))
		return -1;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (replay_status(session->inputs[side].replay).state == REPLAY_DAMAGED)
			return EXIT_FAILURE;
	return 0;
}

static int show_screen(struct diff_session *session, struct error *err)
{
	const struct input *bad = &session->inputs[SIDE_BAD];
	unsigned int sources = replay_sources(bad->replay);
	struct ui_options screen = {
		.engine = bad->engine,
		.replay = bad->replay,
		.first_pane = sources ? (enum source_id)__builtin_ctz(sources) : SOURCE_SYSCALLS,
		.shows_findings = true,
		.diff = session->diff,
		.diff_by_time = is_by_time(session),
		.relay = &(struct id_list){ 0 },
		.mouse = session->invocation->mouse,
	};
	int signal_fd = session_catch_signals(session->invocation);
	int result = ui_run(&screen, signal_fd, err);

	file_close(&signal_fd);
	return result;
}

static int run(struct invocation *invocation, struct error *err)
{
	struct diff_session session = { invocation, .output.fd = -1, .diff = diff_alloc() };
	int status = -1;

	if (!prepare(&session, err) && !read_inputs(&session, err)) {
		diff_compare(session.diff, settings_of(invocation)->with_minor);
		status = invocation->batch ? print(&session, err) : show_screen(&session, err);
	}
	output_close(&session.output);
	diff_free(session.diff);
	filter_free(session.filter);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		replay_free(session.inputs[side].replay);
		engine_free(session.inputs[side].engine);
	}
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "what differs between a good run and a bad one",
	.options = options,
	.settings_size = sizeof(struct diff_settings),
	.traces_nothing = true,
	.kept_options = (const char *const[]){ "batch", "output", "json", "folded", "filter",
					       "mouse", NULL },
	.files = "GOOD BAD",
	.run = run,
};
