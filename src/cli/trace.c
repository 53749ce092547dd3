/* ttop trace */
#include <ttop/base/units.h>
#include <ttop/sources/syscalls.h>

#include "command.h"
#include "exports.h"
#include "trace.h"

struct trace_settings {
	struct syscalls_config config;
	bool summary;
};

static struct trace_settings *settings_of(struct invocation *invocation)
{
	return invocation->settings;
}

static int set_failure(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->config.failing_only = true;
	return 0;
}

static int set_why(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->config.why = true;
	return 0;
}

static int set_vmlinux(struct invocation *invocation, const char *argument, struct error *err)
{
	invocation->engine.vmlinux = argument;
	return 0;
}

static int set_explain(struct invocation *invocation, const char *argument, struct error *err)
{
	invocation->engine.explains = true;
	return 0;
}

static int add_calls(struct invocation *invocation, const char *list, struct error *err)
{
	return syscalls_config_add_calls(&settings_of(invocation)->config, list, err);
}

static int add_errnos(struct invocation *invocation, const char *list, struct error *err)
{
	settings_of(invocation)->config.failing_only = true;
	return syscalls_config_add_errnos(&settings_of(invocation)->config, list, err);
}

static int set_duration(struct invocation *invocation, const char *time, struct error *err)
{
	return parse_duration(time, NS_PER_MS, &settings_of(invocation)->config.min_duration_ns,
			      err);
}

static int set_string_size(struct invocation *invocation, const char *size, struct error *err)
{
	return syscalls_config_set_string_size(&settings_of(invocation)->config, size, err);
}

static int set_all_fields(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->config.all_fields = true;
	return 0;
}

static int set_summary(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->summary = true;
	invocation->batch = true;
	return 0;
}

int trace_choose_engine(struct syscalls_config *config, const char *name, struct error *err)
{
	if (strcmp(name, "bpf") && strcmp(name, "perf"))
		return error_usage(err, "there is no such engine. Choose bpf or perf.");
	config->engine = strcmp(name, "bpf") ? SYSCALLS_ENGINE_PERF : SYSCALLS_ENGINE_BPF;
	return 0;
}

static int set_engine(struct invocation *invocation, const char *name, struct error *err)
{
	return trace_choose_engine(&settings_of(invocation)->config, name, err);
}

static const struct option_spec options[] = {
	{ "failure", 0, NULL, "only calls that fail", set_failure },
	{ "event", 'e', "LIST", "only these calls: openat, 'inotify*', '!futex', %file, %net",
	  add_calls },
	{ "errno", 0, "LIST", "only failures with these errnos: ENOENT, 13, '!EAGAIN'",
	  add_errnos },
	{ "duration", 0, "MS", "only calls that took at least this long", set_duration },
	{ "string-size", 0, "N", "keep this many bytes of each buffer (64)", set_string_size },
	{ "all-fields", 0, NULL, "show the less useful fields of structures too", set_all_fields },
	{ "summary", 's', NULL, "print totals by syscall and process instead of the calls",
	  set_summary, .suits_replay = true },
	{ "explain", 0, NULL, "add each failure's cause; show fatal signals and failed exits",
	  set_explain, .suits_replay = true },
	{ "why", 0, NULL, "name the kernel function that each errno came from", set_why },
	{ "vmlinux", 0, "FILE", "the kernel's debug information, for the lines of --why",
	  set_vmlinux },
	{ "engine", 0, "bpf|perf", "how to trace; by default BPF where it is available",
	  set_engine },
	{ NULL },
};

static struct sink *alloc_summary(struct invocation *invocation, struct engine *engine,
				  struct output *output, struct error *err)
{
	return syscalls_summary_alloc(engine_source(engine, SOURCE_SYSCALLS), output,
				      invocation->json ? json_sink_alloc(output) : NULL);
}

static bool needs_events(const struct invocation *invocation)
{
	return invocation->filter || invocation->stop_on || invocation->max_events ||
	       invocation->record_path || invocation->replay_path || invocation_exports(invocation);
}

static int run(struct invocation *invocation, struct error *err)
{
	struct trace_settings *settings = settings_of(invocation);
	struct session_plan plan = { .config = &settings->config,
				     .alloc_sink = settings->summary ? alloc_summary : NULL };

	settings->config.count_only = settings->summary && !needs_events(invocation);
	if (settings->summary && invocation->folded)
		return error_usage(err, "-s and --folded are two kinds of output. Choose one.");
	if (settings->summary && invocation->quiet)
		return error_usage(err, "-s prints totals, and -q nothing. Choose one.");
	return session_run(invocation, &plan, err);
}

static void free_settings(void *settings)
{
	syscalls_config_free(&((struct trace_settings *)settings)->config);
}

const struct command trace_command = {
	.summary = "syscalls, with their arguments, results and callchains",
	.options = options,
	.settings_size = sizeof(struct trace_settings),
	.run = run,
	.free_settings = free_settings,
};
