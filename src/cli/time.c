/* ttop time */
#include <ttop/sources/time.h>

#include "command.h"

#define HIGHEST_FREQUENCY 10000

static struct time_config *config_of(struct invocation *invocation)
{
	return invocation->settings;
}

static int only_waits(struct invocation *invocation, const char *argument, struct error *err)
{
	config_of(invocation)->waits_only = true;
	return 0;
}

static int only_on_cpu(struct invocation *invocation, const char *argument, struct error *err)
{
	config_of(invocation)->on_cpu_only = true;
	return 0;
}

static int set_shortest(struct invocation *invocation, const char *time, struct error *err)
{
	config_of(invocation)->has_shortest = true;
	return parse_duration(time, NS_PER_MS, &config_of(invocation)->shortest_ns, err);
}

static int set_frequency(struct invocation *invocation, const char *number, struct error *err)
{
	uint64_t frequency;

	if (parse_number(number, 1, HIGHEST_FREQUENCY, &frequency, err))
		return -1;
	config_of(invocation)->frequency = (unsigned int)frequency;
	return 0;
}

static int set_engine(struct invocation *invocation, const char *name, struct error *err)
{
	if (strcmp(name, "bpf") && strcmp(name, "perf"))
		return error_usage(err, "there is no such engine. Choose bpf or perf.");
	config_of(invocation)->engine = strcmp(name, "bpf") ? TIME_ENGINE_PERF : TIME_ENGINE_BPF;
	return 0;
}

static const struct option_spec options[] = {
	{ "waits", 0, NULL, "only the time off the CPU", only_waits },
	{ "on-cpu", 0, NULL, "only samples of the time on a CPU", only_on_cpu },
	{ "duration", 0, "MS", "list only waits of at least this long (1)", set_shortest },
	{ "freq", 'F', "HZ", "samples for each second on a CPU (99)", set_frequency },
	{ "engine", 0, "bpf|perf", "how to trace; by default BPF where it is available",
	  set_engine },
	{ NULL },
};

static int run(struct invocation *invocation, struct error *err)
{
	struct time_config *config = config_of(invocation);
	struct report_options *report = &invocation->report;

	if (config->waits_only && config->on_cpu_only)
		config->waits_only = config->on_cpu_only = false;
	if (invocation->folded)
		report->view = REPORT_FOLDED;
	if (report->view && !report->sum && !report->histogram)
		report->sum = "duration_ns";
	config->omits_sums = config->has_shortest && invocation->batch && !report->view &&
			     !invocation->record_path && !invocation->export_paths[EXPORT_PPROF];
	invocation->callchains |=
		!invocation->no_callchains && report->view != REPORT_TOP && !report->histogram;
	return session_run(invocation, &(struct session_plan){ .config = config }, err);
}

const struct command time_command = {
	.summary = "where threads spend their time, waiting or on a CPU",
	.options = options,
	.settings_size = sizeof(struct time_config),
	.run = run,
};
