/* One run: the engine, its writers, and either the screen or the wait of a batch. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <ttop/base/crash.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/engine/feed.h>
#include <ttop/formats/flight_recorder.h>
#include <ttop/formats/recording.h>
#include <ttop/kernel/relay.h>
#include <ttop/process/console.h>
#include <ttop/process/target_match.h>
#include <ttop/sources/sources.h>
#include <unistd.h>

#include "cli.h"
#include "exports.h"
#include "ui/ui.h"

struct session {
	struct invocation *invocation;
	const struct session_plan *plan;
	struct engine *engine;
	struct replay *replay;
	struct output output, exports[EXPORT_COUNT];
	struct feed_options feeding;
	struct feed *feed;
	struct filter *save_on;
	struct id_list relay;
	int signal_fd;
};

/* Only sources that have started know their fields. */
static int check_fields(void *context, struct engine *engine, struct error *err)
{
	const struct session *session = context;
	const struct feed_options *feeding = &session->feeding;
	struct name_list known = { 0 };
	const struct invocation *invocation = session->invocation;

	engine_list_fields(engine, &known);

	int result =
		option_check_filter(feeding->filter, "--filter", invocation->filter, &known, err) ?:
			option_check_filter(feeding->stop_on, "--stop-on", invocation->stop_on, &known, err) ?:
			option_check_filter(session->save_on, "--save-on", invocation->save_on,
					    &known, err);

	name_list_free(&known);
	return result ? result : report_check_fields(&session->invocation->report, engine, err);
}

static bool is_stdout(const char *path)
{
	return path && !strcmp(path, "-");
}

static int alloc_engine(struct session *session, struct error *err)
{
	const struct invocation *invocation = session->invocation;
	struct engine_options options = invocation->engine;
	bool prints_to_stdout = !invocation->output_path || is_stdout(invocation->output_path);

	memcpy(options.classes, source_classes, sizeof(options.classes));
	options.configs[invocation->command->source] = session->plan->config;
	options.interactive = !invocation->batch;
	options.duration_ns = invocation->duration_ns;
	options.approve_start = check_fields;
	options.context = session;
	if (!options.max_stack && !invocation->no_callchains &&
	    (invocation->callchains || options.interactive))
		options.max_stack = STACK_DEFAULT_DEPTH;
	if (options.interactive)
		options.command_streams = COMMAND_OWN_TERMINAL;
	else if (is_stdout(invocation->record_path) || invocation_exports_to_stdout(invocation) ||
		 (prints_to_stdout && (invocation->json || invocation->folded)))
		options.command_streams = COMMAND_STDOUT_TO_STDERR;
	session->engine = engine_alloc(&options, err);
	if (session->engine && invocation->batch)
		store_forget_when_read(engine_store(session->engine));
	return session->engine ? 0 : -1;
}

static struct sink *open_printer(struct session *session, struct error *err)
{
	struct invocation *invocation = session->invocation;
	struct output *output = &session->output;

	if (output_open_moving(output, invocation->output_path, invocation->old_output_path, err))
		return NULL;
	if (session->plan->alloc_sink)
		return session->plan->alloc_sink(invocation, session->engine, output, err);
	if (invocation->report.view)
		return report_sink_alloc(&invocation->report, invocation->json, session->engine,
					 output);
	return invocation->json	  ? json_sink_alloc(output) :
	       invocation->folded ? folded_sink_alloc(output, NULL) :
				    text_sink_alloc(output);
}

static struct sink *open_recorder(struct session *session, struct error *err)
{
	const struct invocation *invocation = session->invocation;
	struct flight_options flight = {
		.path = invocation->record_path,
		.last_ns = invocation->last_ns,
		.save_on = session->save_on,
		.filter = invocation->batch ? session->feeding.filter : NULL,
		.limits = invocation->rotation,
	};

	if (invocation->last_ns)
		return flight_sink_open(session->engine, &flight, err);
	return recording_sink_open(session->engine, invocation->record_path, &invocation->rotation,
				   err);
}

static int open_sinks(struct session *session, struct error *err)
{
	const struct invocation *invocation = session->invocation;
	struct feed_options *feeding = &session->feeding;
	bool has_summary = session->plan->alloc_sink && !invocation_exports_to_stdout(invocation);
	bool only_records = invocation->quiet || (invocation->only_exports && !has_summary) ||
			    (is_stdout(invocation->record_path) && !invocation->output_path);

	if (invocation->batch && !only_records && !(feeding->sinks[0] = open_printer(session, err)))
		return -1;
	if (invocation->record_path && !(feeding->sinks[1] = open_recorder(session, err)))
		return -1;
	if (exports_open(invocation, session->exports, &feeding->sinks[2], err))
		return -1;
	feeding->is_unwatched = invocation->quiet && !is_stdout(invocation->record_path);
	feeding->max_events = invocation->max_events;
	feeding->filter_only_counts = !invocation->batch;
	feeding->filters_lost_rows =
		invocation->batch && (invocation->report.view || session->plan->alloc_sink);
	if (invocation->batch || feeding->sinks[1] || feeding->max_events || feeding->stop_on)
		session->feed = feed_alloc(session->engine, feeding);
	return 0;
}

/* Plain ttop opens a recording on a pane that has something to show. */
static enum source_id first_pane(const struct session *session)
{
	const struct invocation *invocation = session->invocation;
	unsigned int recorded = session->replay ? replay_sources(session->replay) : 0;

	return recorded && invocation->is_plain ? (enum source_id)__builtin_ctz(recorded) :
						  invocation->command->source;
}

/* Gives a printed report the fields that the screen would group by, and the callchains it needs. */
static int prepare_report(struct session *session, struct error *err)
{
	struct invocation *invocation = session->invocation;
	struct report_options *report = &invocation->report;
	const char *weight = session->replay ? replay_weight(session->replay) : NULL;

	if (weight && (report->sum ? field_is_time(report->sum) : !invocation->batch))
		report->sum = weight;
	if (report->view && session->plan->alloc_sink)
		return error_usage(err, "-s and --histogram are kinds of output of their own. "
					"Leave out --view, --by and --sum, or -s.");
	if (invocation->batch && report->view == REPORT_TOP && !report->keys[0])
		ui_list_default_keys(first_pane(session), report->keys);
	invocation->callchains |= report->view == REPORT_TREE;
	for (size_t i = 0; i < MAX_GROUP_KEYS && report->keys[i]; i++)
		invocation->callchains |= field_needs_names(report->keys[i]);
	return 0;
}

/* Until the flight recorder takes it, the signal must neither end ttop nor be ignored. */
static void hold_save_signal(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, FLIGHT_SAVE_SIGNAL);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

static int prepare(struct session *session, struct error *err)
{
	const struct invocation *invocation = session->invocation;
	const char *replay_path = invocation->replay_path;

	if (invocation->last_ns)
		hold_save_signal();
	if (invocation_check_files(invocation, err) ||
	    option_parse_filter(&session->feeding.filter, "--filter", invocation->filter, err) ||
	    option_parse_filter(&session->feeding.stop_on, "--stop-on", invocation->stop_on, err) ||
	    option_parse_filter(&session->save_on, "--save-on", invocation->save_on, err) ||
	    target_check(&invocation->target, err))
		return -1;
	if (session->plan->replay_fd > 0)
		session->replay = replay_open_fd(session->plan->replay_fd, replay_path, err);
	else if (replay_path)
		session->replay = replay_open(replay_path, err);
	if ((replay_path && !session->replay) || prepare_report(session, err))
		return -1;
	if (session->replay && session->plan->shows_findings &&
	    (replay_is_of_perf(session->replay) ||
	     !(replay_sources(session->replay) & (1u << SOURCE_SYSCALLS | 1u << SOURCE_TIME))))
		return error_set(err,
				 "%s has neither syscalls nor waits, so nothing can be found in "
				 "it. Record with 'ttop explain -w FILE'.",
				 replay_path);
	return alloc_engine(session, err) || open_sinks(session, err) ? -1 : 0;
}

int session_catch_signals(const struct invocation *invocation)
{
	sigset_t signals;

	crash_ending_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (invocation->last_ns)
		sigdelset(&signals, FLIGHT_SAVE_SIGNAL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/*
 * Leaves out the sshd or tmux that carries ttop's terminal. Each line that ttop prints makes it
 * call the kernel, which would make ttop print again.
 */
static void spare_relay(struct session *session)
{
	struct invocation *invocation = session->invocation;
	struct target *target = &invocation->target;

	if (invocation->output_path ||
	    (invocation->batch && !target_is_system(target) && !target->children))
		return;
	relay_find(STDOUT_FILENO, &session->relay);
	if (invocation->traces_relay)
		return;
	target_spare(target, &session->relay);
	if (invocation->batch && target->spared.count)
		engine_notice(session->engine,
			      "pid %d%s carries this terminal and is left out; --relay traces it",
			      target->spared.items[0],
			      target->spared.count > 1 ? ", with others," : "");
}

static int start(struct session *session, struct error *err)
{
	const struct invocation *invocation = session->invocation;

	session->signal_fd = session_catch_signals(invocation);
	if (session->replay) {
		replay_start(session->replay, session->engine);
	} else {
		spare_relay(session);
		if (engine_start(session->engine, &invocation->target,
				 1u << invocation->command->source, err))
			return -1;
		if (isatty(STDERR_FILENO) &&
		    invocation_seems_to_hang(invocation, session->plan->shows_findings))
			engine_notice(session->engine, "tracing; Ctrl-C gives the result");
	}
	if (output_begin(&session->output, err))
		return -1;
	if (session->feed)
		feed_start(session->feed);
	return 0;
}

void print_notice(const char *text)
{
	struct buffer line = { 0 };

	buffer_add_text(&line, "ttop: ");
	escape_message(&line, text);
	buffer_add_char(&line, '\n');
	file_write_all(STDERR_FILENO, line.data, line.length);
	buffer_free(&line);
}

static void print_notices(struct engine *engine)
{
	for (char *notice; (notice = engine_take_notice(engine)); free(notice))
		print_notice(notice);
}

static bool take_signal(const struct session *session)
{
	struct signalfd_siginfo info;
	bool has_come = read(session->signal_fd, &info, sizeof(info)) > 0;

	if (has_come && session->plan->was_interrupted)
		*session->plan->was_interrupted = true;
	return has_come;
}

static void await_end(struct session *session)
{
	struct pollfd fds[] = { { session->signal_fd, POLLIN, 0 },
				{ feed_done_fd(session->feed), POLLIN, 0 },
				{ engine_wake_fd(session->engine), POLLIN, 0 } };

	for (;;) {
		print_notices(session->engine);

		struct engine_status status = engine_status(session->engine);

		if (status.ended || status.failed || fds[1].revents || take_signal(session))
			return;
		poll(fds, ARRAY_SIZE(fds), -1);
	}
}

/*
 * A signal ends this wait, since a reader that never reads would block ttop for ever. The kernel is
 * clean by now, so only output can be lost.
 */
static void await_writer(struct session *session)
{
	struct pollfd fds[] = { { feed_done_fd(session->feed), POLLIN, 0 },
				{ session->signal_fd, POLLIN, 0 },
				{ engine_wake_fd(session->engine), POLLIN, 0 } };
	const int grace_ms = 1000;

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !(fds[0].revents || fds[1].revents))
		print_notices(session->engine);
	/* timeout(1) and shells signal both the process and its group. */
	if (fds[0].revents || poll(fds, 1, grace_ms) > 0)
		return;
	print_notice("interrupted before all output was written");
	_exit(EXIT_FAILURE);
}

static const char *why_unmapped(struct engine *engine)
{
	struct engine_status status = engine_status(engine);

	if (status.lost_task_records)
		return "the records of mappings were lost; raise --buffer";
	if (status.recorded)
		return "it was unknown to the run that made the recording";
	return "a process ended before its mappings could be read, or a return address is damaged";
}

static void report_losses(struct engine *engine)
{
	struct totals sum = { 0 };

	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct totals totals = engine_source_status(engine, id).totals;

		sum.lost += totals.lost;
		sum.without_stack += totals.without_stack;
		sum.without_mapping += totals.without_mapping;
	}
	if (sum.lost)
		engine_notice(engine, "lost %" PRIu64 " events; each gap names its remedy",
			      sum.lost);
	if (sum.without_stack)
		engine_notice(engine, "%" PRIu64 " events came without a callchain: raise --buffer",
			      sum.without_stack);
	if (sum.without_mapping)
		engine_notice(engine, "%" PRIu64 " callchains end at an unknown mapping: %s",
			      sum.without_mapping, why_unmapped(engine));
}

/* Which processes of a command pass the narrowing is known only afterwards. */
static void report_unmatched_command(struct session *session)
{
	const struct invocation *invocation = session->invocation;
	struct totals totals =
		engine_source_status(session->engine, invocation->command->source).totals;

	if (target_traces_command(&invocation->target) &&
	    target_narrows_tasks(&invocation->target) && !totals.delivered && !totals.lost)
		engine_notice(session->engine,
			      "no event matched the target: %s. Its options apply to the command's "
			      "processes too.",
			      engine_info(session->engine).target);
}

/* Whether the pipe's reader has closed it, as head(1) does. That is no failure. */
static bool reader_left(const struct session *session)
{
	struct pollfd recording = { .fd = STDOUT_FILENO };

	return session->output.reader_left || session->exports[EXPORT_PPROF].reader_left ||
	       session->exports[EXPORT_TRACE_JSON].reader_left ||
	       (is_stdout(session->invocation->record_path) && poll(&recording, 1, 0) > 0);
}

static void close_console(struct engine *engine)
{
	struct console *console = engine_console(engine);
	pid_t keeper = console ? console_close(console) : 0;
	char text[160];

	snprintf(text, sizeof(text),
		 "%s (pid %d) stays until what the command left has closed its terminal",
		 CONSOLE_KEEPER_NAME, keeper);
	if (keeper)
		print_notice(text);
}

/* Returns the exit status, or -1 with @err set. */
static int finish(struct session *session, struct error *err)
{
	struct replay_status replayed = { 0 };
	int result = 0;

	if (session->replay)
		replayed = replay_status(session->replay);
	replay_free(session->replay);
	session->replay = NULL;
	engine_print_progress_with(session->engine, print_notice);
	engine_stop(session->engine);
	close_console(session->engine);
	if (session->feed) {
		feed_finish(session->feed, replayed.totals.filtered);
		await_writer(session);
		result = feed_free(session->feed, err);
		session->feed = NULL;
	}
	if (result && !reader_left(session)) {
		if (session->invocation->batch)
			print_notices(session->engine);
		return -1;
	}
	if (!session->invocation->batch)
		return 0;
	report_losses(session->engine);
	report_unmatched_command(session);
	print_notices(session->engine);

	struct engine_status status = engine_status(session->engine);

	if (status.failed || replayed.state == REPLAY_DAMAGED)
		return EXIT_FAILURE;
	return MAX(status.exit_status, 0);
}

static int show_screen(struct session *session, struct error *err)
{
	const struct invocation *invocation = session->invocation;
	struct ui_options options = {
		.engine = session->engine,
		.replay = session->replay,
		.first_pane = first_pane(session),
		.shows_findings = session->plan->shows_findings,
		.filter = invocation->filter,
		.report = invocation->report,
		.relay = &session->relay,
		.mouse = invocation->mouse,
	};

	return ui_run(&options, session->signal_fd, err);
}

static void release(struct session *session)
{
	struct error ignored;

	replay_free(session->replay);
	if (session->feed)
		feed_free(session->feed, &ignored);
	for (size_t i = 0; i < FEED_MAX_SINKS; i++)
		if (session->feeding.sinks[i])
			session->feeding.sinks[i]->class->free(session->feeding.sinks[i]);
	output_close(&session->output);
	for (size_t i = 0; i < EXPORT_COUNT; i++)
		output_close(&session->exports[i]);
	filter_free(session->feeding.filter);
	filter_free(session->feeding.stop_on);
	filter_free(session->save_on);
	engine_free(session->engine);
	vector_free(&session->relay);
	file_close(&session->signal_fd);
}

int session_run(struct invocation *invocation, const struct session_plan *plan, struct error *err)
{
	struct session session = { invocation, plan, .signal_fd = -1 };
	int status = -1;

	if (!prepare(&session, err) && !start(&session, err)) {
		struct error later;

		if (invocation->batch)
			await_end(&session);
		if (invocation->batch || !show_screen(&session, err))
			status = finish(&session, err);
		else
			finish(&session, &later);
	}
	if (plan->was_interrupted)
		take_signal(&session);
	release(&session);
	return status;
}
