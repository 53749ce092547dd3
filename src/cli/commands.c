/* The subcommands: one for each line of sources.def, then explain, diff and doctor. */
#include <ttop/sources/sources.h>

#include "cli.h"

#define SOURCE(name, id, class, subcommand, model, pane, key, title) \
	extern const struct command model;
#include "src/sources/sources.def"
#undef SOURCE
extern const struct command explain_command, diff_command, doctor_command;

static int run_default(struct invocation *invocation, struct error *err)
{
	return session_run(invocation, &(struct session_plan){ 0 }, err);
}

const struct command default_command = { .lacks_manual = true, .run = run_default };

static void add_source_command(struct command *table, enum source_id id, const char *name,
			       const struct command *model)
{
	table[id] = *model;
	table[id].name = name;
	table[id].source = id;
	table[id].summary = model->summary			?:
				    source_classes[id]->summary ?:
								  source_classes[id]->name;
}

const struct command *commands_list(void)
{
	static struct command table[SOURCE_COUNT + 4];

	if (table->name)
		return table;
#define SOURCE(name, id, class, subcommand, model, pane, key, title) \
	add_source_command(table, id, subcommand, &(model));
#include "src/sources/sources.def"
#undef SOURCE
	table[SOURCE_COUNT] = explain_command;
	table[SOURCE_COUNT + 1] = diff_command;
	table[SOURCE_COUNT + 2] = doctor_command;
	return table;
}

const struct command *command_of_plain_ttop(void)
{
	return &commands_list()[SOURCE_SYSCALLS];
}
