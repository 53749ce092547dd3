/* ttop explain */
#include <ttop/base/units.h>
#include <ttop/formats/findings.h>
#include <ttop/sources/syscalls.h>

#include "command.h"
#include "trace.h"

#define DEFAULT_FINDINGS 5
#define MOST_FINDINGS 100

struct explain_settings {
	struct syscalls_config config;
	uint64_t limit;
};

static struct explain_settings *settings_of(struct invocation *invocation)
{
	return invocation->settings;
}

static int set_limit(struct invocation *invocation, const char *number, struct error *err)
{
	return parse_number(number, 1, MOST_FINDINGS, &settings_of(invocation)->limit, err);
}

static int set_engine(struct invocation *invocation, const char *name, struct error *err)
{
	return trace_choose_engine(&settings_of(invocation)->config, name, err);
}

static const struct option_spec options[] = {
	{ "max-findings", 0, "N", "print up to N findings instead of 5", set_limit,
	  .suits_replay = true },
	{ "engine", 0, "bpf|perf", "how to trace; by default BPF where it is available",
	  set_engine },
	{ NULL },
};

static struct sink *alloc_findings(struct invocation *invocation, struct engine *engine,
				   struct output *output, struct error *err)
{
	return findings_sink_alloc(output, invocation->json,
				   settings_of(invocation)->limit ?: DEFAULT_FINDINGS);
}

static int run(struct invocation *invocation, struct error *err)
{
	struct syscalls_config *config = &settings_of(invocation)->config;
	struct target *target = &invocation->target;
	bool wants_events = invocation->folded || invocation->report.view;
	struct session_plan plan = { .config = config,
				     .shows_findings = !wants_events,
				     .alloc_sink = wants_events ? NULL : alloc_findings };

	config->failing_only = true;
	invocation->engine.explains = true;
	invocation->engine.extra_sources = wants_events ? 0 : 1u << SOURCE_TIME;
	invocation->callchains = !invocation->no_callchains;
	target->children |= !target_is_system(target);
	return session_run(invocation, &plan, err);
}

const struct command explain_command = {
	.name = "explain",
	.source = SOURCE_SYSCALLS,
	.summary = "what is wrong, and why: a few ranked findings",
	.options = options,
	.settings_size = sizeof(struct explain_settings),
	.run = run,
};
