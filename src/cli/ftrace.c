/* ttop ftrace */
#include "command.h"

#include <ttop/base/escape.h>
#include <ttop/base/units.h>
#include <ttop/sources/functions.h>

#define MAX_DEPTH 255

struct ftrace_settings {
	struct function_choice choice;
	const char *list;
};

static int add_pattern(struct invocation *invocation, enum function_role role, const char *pattern)
{
	struct ftrace_settings *settings = invocation->settings;

	name_list_add(&settings->choice.patterns[role], pattern);
	return 0;
}

static int add_traced(struct invocation *invocation, const char *argument, struct error *err)
{
	return add_pattern(invocation, FUNCTIONS_TRACED, argument);
}

static int add_skipped(struct invocation *invocation, const char *argument, struct error *err)
{
	return add_pattern(invocation, FUNCTIONS_SKIPPED, argument);
}

static int add_graphed(struct invocation *invocation, const char *argument, struct error *err)
{
	return add_pattern(invocation, FUNCTIONS_GRAPHED, argument);
}

static struct function_choice *choice_of(struct invocation *invocation)
{
	return &((struct ftrace_settings *)invocation->settings)->choice;
}

static int set_depth(struct invocation *invocation, const char *argument, struct error *err)
{
	uint64_t depth;

	if (parse_number(argument, 0, MAX_DEPTH, &depth, err))
		return -1;
	choice_of(invocation)->limits.levels = (uint32_t)depth + 1;
	return 0;
}

static int set_duration(struct invocation *invocation, const char *argument, struct error *err)
{
	return parse_duration(argument, NS_PER_MS, &choice_of(invocation)->limits.least_ns, err);
}

static int want_returns(struct invocation *invocation, const char *argument, struct error *err)
{
	choice_of(invocation)->returns = RETURNS_ASKED_FOR;
	return 0;
}

static int want_stacks(struct invocation *invocation, const char *argument, struct error *err)
{
	invocation->callchains = true;
	return 0;
}

static int want_list(struct invocation *invocation, const char *argument, struct error *err)
{
	struct ftrace_settings *settings = invocation->settings;

	settings->list = argument;
	return 0;
}

static const struct option_spec options[] = {
	{ "trace-funcs", 'T', "GLOB", "trace these kernel functions", add_traced },
	{ "notrace-funcs", 'N', "GLOB", "leave these out", add_skipped },
	{ "graph-funcs", 'G', "GLOB", "show what these call, with times", add_graphed },
	{ "depth", 0, "N", "graph only N levels of callees", set_depth },
	{ "duration", 0, "MS", "graph only calls that take this long, like 50us", set_duration },
	{ "retval", 0, NULL, "print what graphed calls return, if the kernel can", want_returns },
	{ "func-call-graph", 0, NULL, "a kernel stack for each call, as -g", want_stacks },
	{ "funcs", 'F', "GLOB", "list the functions that can be traced", want_list },
	{ NULL },
};

static int print_matches(const struct function_catalog *catalog,
			 const struct function_choice *choice, const struct invocation *invocation,
			 struct error *err)
{
	struct output output;

	if (invocation_open_output(invocation, &output, err))
		return -1;
	vector_for_each(function, catalog) {
		if (!function_is_chosen(function, choice, FUNCTIONS_TRACED))
			continue;
		escape_c_string(&output.pending, function->name);
		if (function->module) {
			buffer_add_text(&output.pending, " [");
			escape_c_string(&output.pending, function->module);
			buffer_add_char(&output.pending, ']');
		}
		buffer_add_char(&output.pending, '\n');
	}

	return output_finish(&output, err);
}

static int list_functions(struct invocation *invocation, struct error *err)
{
	struct ftrace_settings *settings = invocation->settings;
	struct function_catalog *catalog = function_catalog_load(err);
	int result = -1;

	add_pattern(invocation, FUNCTIONS_TRACED, settings->list);
	if (catalog && !function_catalog_check(catalog, settings->list, err))
		result = print_matches(catalog, &settings->choice, invocation, err);
	function_catalog_free(catalog);
	return result;
}

static int settle_graphs(struct invocation *invocation, struct error *err)
{
	struct function_choice *choice = choice_of(invocation);
	struct report_options *report = &invocation->report;
	bool graphs = choice->patterns[FUNCTIONS_GRAPHED].count;

	if (!graphs && invocation->batch &&
	    (choice->limits.levels || choice->limits.least_ns || choice->returns))
		return error_usage(err,
				   "--depth, --duration and --retval shape call graphs. Name a "
				   "function with -G.");
	if (!choice->returns && invocation->batch && !invocation->json)
		choice->returns = RETURNS_UNWANTED;
	/* Callees have a place in a tree only by their time. */
	if (graphs && !choice->patterns[FUNCTIONS_TRACED].count && !report->sum &&
	    (!invocation->batch || report->view == REPORT_TREE))
		report->sum = "duration_ns";
	return 0;
}

static int run_ftrace(struct invocation *invocation, struct error *err)
{
	struct ftrace_settings *settings = invocation->settings;
	const struct name_list *patterns = settings->choice.patterns;
	bool chosen = patterns[FUNCTIONS_TRACED].count || patterns[FUNCTIONS_GRAPHED].count;

	if (settings->list && (chosen || invocation->json || invocation->folded))
		return error_usage(err, "-F lists names as text: it goes without -T, -G, --json "
					"and --folded");
	if (settings->list)
		return list_functions(invocation, err);
	if (!chosen && invocation->batch && !invocation->replay_path)
		return error_usage(err, "name the functions to trace with -T GLOB or -G GLOB. "
					"-F GLOB lists them.");
	if (settle_graphs(invocation, err))
		return -1;
	return session_run(invocation, &(struct session_plan){ &settings->choice }, err);
}

static void free_settings(void *settings)
{
	function_choice_free(&((struct ftrace_settings *)settings)->choice);
}

const struct command ftrace_command = {
	.summary = "kernel functions, with their stacks or what they call",
	.options = options,
	.settings_size = sizeof(struct ftrace_settings),
	.free_settings = free_settings,
	.run = run_ftrace,
};
