/* ttop stat, with its verbs record and report. */
#include <ttop/base/escape.h>
#include <ttop/base/units.h>
#include <ttop/sources/counters.h>
#include <unistd.h>

#include "command.h"

#define DEFAULT_DATA_PATH "perf.data"
#define MAX_INTERVAL_MS (UINT64_C(24) * 3600 * 1000)
#define MAX_RUNS 100000

struct stat_settings {
	struct counters_config config;
	const char *input_path;
	struct output table_output; /* for record, whose -o is the perf.data file */
	const char *separator;
	unsigned int detail;
	uint64_t runs;
	struct repeats *repeats;
	bool list;
};

static struct stat_settings *settings_of(const struct invocation *invocation)
{
	return invocation->settings;
}

static int set_events(struct invocation *invocation, const char *argument, struct error *err)
{
	return counters_parse(argument, &settings_of(invocation)->config.counters, err);
}

static int set_interval(struct invocation *invocation, const char *argument, struct error *err)
{
	uint64_t ns;

	if (parse_duration(argument, NS_PER_MS, &ns, err))
		return -1;
	if (!ns || ns % NS_PER_MS || ns / NS_PER_MS > MAX_INTERVAL_MS)
		return error_usage(err,
				   "'%s' is not a whole number of milliseconds from 1 to a day.",
				   argument);
	settings_of(invocation)->config.interval_ms = ns / NS_PER_MS;
	return 0;
}

static int set_breakdown(struct invocation *invocation, enum breakdown breakdown, struct error *err)
{
	struct counters_config *config = &settings_of(invocation)->config;

	if (config->breakdown != BREAKDOWN_TOTAL && config->breakdown != breakdown)
		return error_usage(err,
				   "counts are per CPU or per thread. Give -A or --per-thread.");
	config->breakdown = breakdown;
	return 0;
}

static int set_per_cpu(struct invocation *invocation, const char *argument, struct error *err)
{
	return set_breakdown(invocation, BREAKDOWN_CPU, err);
}

static int set_per_thread(struct invocation *invocation, const char *argument, struct error *err)
{
	return set_breakdown(invocation, BREAKDOWN_THREAD, err);
}

static int set_input(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->input_path = argument;
	return 0;
}

static int set_separator(struct invocation *invocation, const char *argument, struct error *err)
{
	if (!*argument || strchr(argument, '\n'))
		return error_usage(err, "give what stands between the fields of a line, as in -x,");
	settings_of(invocation)->separator = strcmp(argument, "\\t") ? argument : "\t";
	invocation->batch = true;
	return 0;
}

static int add_detail(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->detail++;
	return 0;
}

static int set_runs(struct invocation *invocation, const char *argument, struct error *err)
{
	invocation->batch = true;
	return parse_number(argument, 1, MAX_RUNS, &settings_of(invocation)->runs, err);
}

static int set_list(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->list = true;
	return 0;
}

static int list_names(struct invocation *invocation, struct error *err)
{
	struct name_list names = { 0 };
	struct output output;

	if (invocation_open_output(invocation, &output, err))
		return -1;
	counters_list_names(&names);
	vector_for_each(name, &names) {
		escape_c_string(&output.pending, *name);
		buffer_add_char(&output.pending, '\n');
	}

	name_list_free(&names);
	return output_finish(&output, err);
}

static struct sink *alloc_table_sink(struct invocation *invocation, struct engine *engine,
				     struct output *output, struct error *err)
{
	const char *separator = settings_of(invocation)->separator;

	if (separator)
		return separated_sink_alloc(output, separator);
	return invocation->json ? json_sink_alloc(output) : text_sink_alloc(output);
}

static struct sink *alloc_data_sink(struct invocation *invocation, struct engine *engine,
				    struct output *output, struct error *err)
{
	struct output *table = &settings_of(invocation)->table_output;

	if (!strcmp(invocation->output_path, "-"))
		return perf_data_sink_alloc(output, NULL);
	return perf_data_sink_alloc(output, alloc_table_sink(invocation, engine, table, err));
}

static int record(struct invocation *invocation, struct error *err)
{
	struct stat_settings *settings = settings_of(invocation);
	struct session_plan plan = { .config = &settings->config, .alloc_sink = alloc_data_sink };
	bool to_stdout = invocation->output_path && !strcmp(invocation->output_path, "-");

	if (to_stdout && isatty(STDOUT_FILENO))
		return error_usage(err, "perf.data is not for a terminal. Give -o a file.");
	if (invocation->record_path && !strcmp(invocation->record_path, "-"))
		return error_usage(err, "record prints to standard output. Give -w a file.");
	if (target_check(&invocation->target, err) ||
	    output_open(&settings->table_output, NULL, err))
		return -1;
	if (!invocation->output_path) {
		invocation->output_path = DEFAULT_DATA_PATH;
		/* As perf does. */
		invocation->old_output_path = DEFAULT_DATA_PATH ".old";
	}
	invocation->batch = true;
	if (to_stdout || invocation->json)
		invocation->engine.command_streams = COMMAND_STDOUT_TO_STDERR;

	int result = session_run(invocation, &plan, err);

	output_close(&settings->table_output);
	return result;
}

static int report(struct invocation *invocation, struct error *err)
{
	const struct stat_settings *settings = settings_of(invocation);
	const char *path = settings->input_path ? settings->input_path : DEFAULT_DATA_PATH;

	if (invocation->replay_path)
		return error_usage(err, "report reads the perf.data file of -i. Leave out -r.");
	invocation->replay_path = path;

	struct session_plan plan = { .replay_fd = perf_data_convert(path, err),
				     .alloc_sink = alloc_table_sink };

	return plan.replay_fd < 0 ? -1 : session_run(invocation, &plan, err);
}

static int check_repeat(const struct invocation *invocation, struct error *err)
{
	const struct counters_config *config = &settings_of(invocation)->config;

	if (!invocation->target.command.count || invocation->verb)
		return error_usage(err, "--repeat runs a command several times: ttop stat --repeat "
					"N COMMAND.");
	if (config->interval_ms || config->breakdown == BREAKDOWN_THREAD)
		return error_usage(err, "runs have no intervals or threads in common. With "
					"--repeat, leave out -I and --per-thread.");
	if (invocation->record_path || invocation->export_paths[EXPORT_TRACE_JSON] ||
	    invocation->quiet || invocation->filter || invocation->stop_on ||
	    invocation->max_events)
		return error_usage(err, "--repeat only prints the means. Leave out -w, -q, "
					"--trace-json, --filter, --stop-on and --max-events.");
	return target_check(&invocation->target, err);
}

static struct sink *lend_repeats_sink(struct invocation *invocation, struct engine *engine,
				      struct output *output, struct error *err)
{
	return repeats_sink(settings_of(invocation)->repeats);
}

/* Returns the exit status of the last run. After an interrupt, the runs so far are the result. */
static int run_repeatedly(struct invocation *invocation, struct error *err)
{
	struct stat_settings *settings = settings_of(invocation);
	bool was_interrupted = false;
	struct session_plan plan = { .config = &settings->config,
				     .alloc_sink = lend_repeats_sink,
				     .was_interrupted = &was_interrupted };
	int status = 0;

	for (uint64_t run = 0; run < settings->runs && !was_interrupted && status >= 0; run++) {
		status = session_run(invocation, &plan, err);
		if (repeats_count(settings->repeats) == run)
			break;
	}
	return status;
}

static int print_means(struct invocation *invocation, struct output *output, struct error *err)
{
	struct repeats *repeats = settings_of(invocation)->repeats;
	struct sink *table = alloc_table_sink(invocation, NULL, output, err);
	int result = repeats_print(repeats, table, err);

	table->class->free(table);
	if (repeats_gaps(repeats))
		print_notice(
			"the counts are too low: parts of some runs were not counted. A single "
			"run says why.");
	return output->reader_left ? 0 : result;
}

static int repeat(struct invocation *invocation, struct error *err)
{
	struct stat_settings *settings = settings_of(invocation);
	struct output output;
	int status;

	if (check_repeat(invocation, err) || invocation_open_output(invocation, &output, err))
		return -1;
	/* The runs print nothing, and must not truncate the file. */
	if (invocation->output_path && strcmp(invocation->output_path, "-"))
		invocation->output_path = "/dev/null";
	settings->repeats = repeats_alloc();
	status = run_repeatedly(invocation, err);
	if (status >= 0 && repeats_count(settings->repeats) &&
	    print_means(invocation, &output, err))
		status = -1;
	repeats_free(settings->repeats);
	output_close(&output);
	return status;
}

static int run_stat(struct invocation *invocation, struct error *err)
{
	struct stat_settings *settings = settings_of(invocation);
	struct counters_config *config = &settings->config;
	struct session_plan plan = { .config = config, .alloc_sink = alloc_table_sink };
	bool reports = invocation->verb && !strcmp(invocation->verb, "report");

	if (settings->list)
		return list_names(invocation, err);
	if (settings->input_path && !reports)
		return error_usage(err,
				   "-i names the file of ttop stat report. For intervals, use -I.");
	if (invocation->report.view)
		return error_usage(
			err, "counters have no events to group or sum. Use -A or --per-thread.");
	if (invocation->folded)
		return error_usage(err, "counters have no callchains to fold. Use -b or --json.");
	if (invocation->export_paths[EXPORT_PPROF])
		return error_usage(err, "counters have no callchains for --pprof. With -I, "
					"--trace-json draws them over time.");
	if (settings->separator && invocation->json)
		return error_usage(err, "-x and --json are two formats. Choose one.");
	if (settings->detail && counters_add_usual(&config->counters, settings->detail, err))
		return -1;
	if (settings->runs)
		return repeat(invocation, err);
	if (reports && (config->counters.count || config->interval_ms || config->breakdown))
		return error_usage(err,
				   "a file's counts are as they were recorded. Leave out -e, -d, "
				   "-I, -A and --per-thread.");
	if (reports)
		return report(invocation, err);
	if (invocation->verb)
		return record(invocation, err);
	return session_run(invocation, &plan, err);
}

static void free_settings(void *settings)
{
	vector_free(&((struct stat_settings *)settings)->config.counters);
}

static const struct option_spec options[] = {
	{ "event", 'e', "LIST", "count these, by perf's names: cycles,faults,'sched:*'",
	  set_events },
	{ "interval-print", 'I', "MS", "print the counts of each interval", set_interval },
	{ "no-aggr", 'A', NULL, "a count for each CPU", set_per_cpu },
	{ "per-thread", 0, NULL, "a count for each thread", set_per_thread },
	{ "detailed", 'd', NULL, "add cache events; more with -dd and -ddd", add_detail },
	{ "repeat", 0, "N", "run the COMMAND N times; print means and their spread", set_runs },
	{ "field-separator", 'x', "SEP", "print rows for scripts, as perf stat -x does",
	  set_separator, .suits_replay = true },
	{ "input", 'i', "FILE", "the perf.data file that report reads", set_input },
	{ "list", 0, NULL, "list the names of counters", set_list, .suits_replay = true },
	{ NULL },
};

const struct command stat_command = {
	.summary = "counters; record and report write and read perf.data",
	.verbs = (const char *const[]){ "record", "report", NULL },
	.options = options,
	.settings_size = sizeof(struct stat_settings),
	.free_settings = free_settings,
	.run = run_stat,
};
