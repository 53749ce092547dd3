#include <ttop/base/units.h>
#include <ttop/sources/probe_recipes.h>

#include "probe.h"

static struct probe_settings *settings_of(struct invocation *invocation)
{
	return invocation->settings;
}

static int add_word(struct invocation *invocation, struct probe_word word)
{
	word.binary = settings_of(invocation)->binary;
	vector_push(&settings_of(invocation)->words, word);
	return 0;
}

static int watch(struct invocation *invocation, const char *argument, struct error *err)
{
	return add_word(invocation, (struct probe_word){ WORD_WATCH, argument });
}

static int keep(struct invocation *invocation, const char *argument, struct error *err)
{
	return add_word(invocation, (struct probe_word){ WORD_KEEP, argument });
}

static int time_function(struct invocation *invocation, const char *argument, struct error *err)
{
	return add_word(invocation, (struct probe_word){ WORD_TIME, argument });
}

static int query(struct invocation *invocation, const char *argument, struct error *err)
{
	return add_word(invocation, (struct probe_word){ WORD_SQL, argument });
}

static int add_recipe(struct invocation *invocation, const char *argument, struct error *err)
{
	const struct probe_recipe *recipe = probe_recipe_find(argument, err);

	return recipe ? watch(invocation, recipe->definition, err) : -1;
}

static int load(struct invocation *invocation, const char *argument, struct error *err)
{
	return add_word(invocation, (struct probe_word){ WORD_FILE, argument });
}

static int set_binary(struct invocation *invocation, const char *argument, struct error *err)
{
	struct probe_settings *settings = settings_of(invocation);

	name_list_add(&invocation->inputs, argument);
	settings->binary = argument;
	settings->first_binary = settings->first_binary ?: argument;
	return 0;
}

static int set_vmlinux(struct invocation *invocation, const char *argument, struct error *err)
{
	invocation->engine.vmlinux = argument;
	return 0;
}

static int set_duration(struct invocation *invocation, const char *argument, struct error *err)
{
	return parse_duration(argument, NS_PER_MS, &settings_of(invocation)->config.min_duration_ns,
			      err);
}

static int set_list(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->list = argument ?: "*";
	return 0;
}

static int add_deletion(struct invocation *invocation, const char *argument, struct error *err)
{
	name_list_add(&settings_of(invocation)->to_delete, argument);
	return 0;
}

static int set_kind(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->by_kind = true;
	return probe_kind_parse(argument, &settings_of(invocation)->kind, err);
}

static int set_force(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->force = true;
	return 0;
}

static int set_verbose(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->verbose = true;
	return 0;
}

static int set_dry_run(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->dry_run = true;
	return 0;
}

static int set_functions(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->functions = argument;
	return 0;
}

static int set_variables(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->variables = argument;
	return 0;
}

static int set_lines(struct invocation *invocation, const char *argument, struct error *err)
{
	settings_of(invocation)->lines = argument;
	return 0;
}

static int check_role(struct probe_definition *definition, const struct probe_word *word,
		      struct error *err)
{
	if (word->role == WORD_SQL && definition->syntax != PROBE_SYNTAX_SQL)
		return error_usage(err, "--sql takes [NAME=]SELECT FIELDS FROM START AS a JOIN END "
					"AS b ON a.FIELD = b.FIELD");
	if (word->role != WORD_TIME)
		return 0;
	probe_definition_take_as_function(definition);
	if (!definition->function || definition->has_line || definition->offset)
		return error_usage(err, "--time takes a whole function: [NAME=]FUNC [VARIABLE...]");
	definition->moment = PROBE_TIMED;
	return 0;
}

static int read_definition(struct invocation *invocation, const struct probe_word *word,
			   const char *item, const char *binary, struct name_list *definitions,
			   struct error *err)
{
	struct probe_definition definition;
	struct buffer text = { 0 };
	int result;

	if (probe_definition_parse(&definition, item, binary, err))
		return error_usage(err, "'%.200s': %s", item, err->text);
	if (definition.binary)
		name_list_add(&invocation->inputs, definition.binary);
	/* Who writes a variable is told by the callchain. */
	if (definition.syntax == PROBE_SYNTAX_WATCH)
		invocation->callchains |= !invocation->no_callchains;
	if (definition.syntax == PROBE_SYNTAX_SQL && strcasestr(definition.body, "STACKTRACE"))
		invocation->callchains |= !invocation->no_callchains;
	result = check_role(&definition, word, err);
	probe_definition_format(&text, &definition);
	vector_push(definitions, buffer_take(&text));
	probe_definition_free(&definition);
	return result;
}

/* An -x applies to the probes after it. The first -x also applies to those before it. */
static int read_word(struct invocation *invocation, const struct probe_word *word,
		     struct error *err)
{
	struct probe_settings *settings = settings_of(invocation);
	const char *binary = word->binary ?: settings->first_binary;
	struct name_list *definitions =
		word->role == WORD_KEEP ? &settings->to_keep : &settings->config.definitions;
	struct name_list items = { 0 };
	int result;

	if (word->role == WORD_FILE) {
		name_list_add(&invocation->inputs, word->text);
		return probe_set_read(word->text, binary, definitions, err);
	}
	result = probe_list_split(word->text, &items, err);
	for (size_t i = 0; i < items.count && !result; i++)
		result =
			read_definition(invocation, word, items.items[i], binary, definitions, err);
	name_list_free(&items);
	return result;
}

static bool times_a_function(const struct probe_settings *settings)
{
	vector_for_each(text, &settings->config.definitions)
		if (strstr(*text, "%time"))
			return true;
	return false;
}

static int check_management(struct invocation *invocation, struct error *err)
{
	struct probe_settings *settings = settings_of(invocation);
	struct name_list *command = &invocation->target.command;

	if (command->count && !settings->dry_run)
		return error_usage(err,
				   "unexpected '%s'. Quote a definition that has spaces, and "
				   "use -e to watch a command.",
				   command->items[0]);
	if (settings->config.definitions.count && !settings->dry_run)
		return error_usage(err, "-e, --time, --sql and --file watch probes. Give --add, "
					"--del, --list, -F, -V and -L in a run of their own.");
	return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
	struct probe_settings *settings = settings_of(invocation);
	struct session_plan plan = { &settings->config };
	bool selects = settings->list || settings->to_delete.count;

	vector_for_each(word, &settings->words)
		if (read_word(invocation, word, err))
			return -1;
	if (settings->by_kind && !selects)
		return error_usage(err, "--kind narrows --list or --del");
	if (settings->force && !settings->to_delete.count)
		return error_usage(err, "--force goes with --del");
	if (selects || settings->to_keep.count || settings->dry_run || settings->functions ||
	    settings->variables || settings->lines)
		return check_management(invocation, err) ?: probe_manage(invocation, err);
	if (invocation->batch && !settings->config.definitions.count && !invocation->replay_path)
		return error_usage(err,
				   "no probe is given. Use -e DEF, --time FUNC, --sql QUERY or "
				   "--file FILE.");
	if (settings->config.min_duration_ns && invocation->batch && !times_a_function(settings))
		return error_usage(err, "--duration goes with --time");
	settings->config.binary = settings->binary;
	settings->config.sum = invocation->report.sum;
	settings->config.histogram = invocation->report.histogram;
	return session_run(invocation, &plan, err);
}

static void free_settings(void *own)
{
	struct probe_settings *settings = own;

	vector_free(&settings->words);
	name_list_free(&settings->to_keep);
	name_list_free(&settings->to_delete);
	name_list_free(&settings->config.definitions);
}

static const struct option_spec options[] = {
	{ "event", 'e', "DEF", "watch probes, tracepoints or memory for this run", watch },
	{ "time", 0, "FUNC", "time each call of a function", time_function },
	{ "duration", 0, "MS", "with --time, only calls that take this long", set_duration },
	{ "sql", 0, "QUERY", "watch a synthetic event that joins two others", query },
	{ "recipe", 0, "NAME", "watch a ready probe, like block-latency or slow-reads",
	  add_recipe },
	{ "file", 0, "FILE", "watch a set of probes", load },
	{ "exec", 'x', "FILE", "the program or library that holds the functions", set_binary },
	{ "vmlinux", 'k', "FILE", "the kernel's debug information", set_vmlinux },
	{ "add", 0, "DEF", "make a probe that stays", keep },
	{ "list", 0, "[GROUP/GLOB]", "list dynamic events", set_list },
	{ "verbose", 'v', NULL, "with --list, also addresses and formats", set_verbose },
	{ "del", 0, "GROUP/GLOB", "delete dynamic events", add_deletion },
	{ "kind", 0, "KIND", "list or delete only this kind", set_kind },
	{ "force", 0, NULL, "disable a busy event, to delete it", set_force },
	{ "dry-run", 'n', NULL, "print the tracefs lines, and change nothing", set_dry_run },
	{ "funcs", 'F', "GLOB", "list functions, markers and tracepoints", set_functions },
	{ "vars", 'V', "POINT", "list the variables at a place", set_variables },
	{ "line", 'L', "FUNC", "list lines: FUNC, or FILE:FIRST-LAST", set_lines },
	{ NULL },
};

const struct command probe_command = {
	.summary = "kprobes, uprobes, eprobes, synthetic events and tracepoints",
	.options = options,
	.settings_size = sizeof(struct probe_settings),
	.free_settings = free_settings,
	.run = run,
};
