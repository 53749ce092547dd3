#include "cli.h"

#define NAME_COLUMN 28
#define HELP_WIDTH (80 - NAME_COLUMN)

static void print_wrapped(FILE *out, int indent, const char *text)
{
	const char *space;

	while (strlen(text) > HELP_WIDTH && (space = memrchr(text, ' ', HELP_WIDTH + 1))) {
		fprintf(out, "%*s%.*s\n", indent, "", (int)(space - text), text);
		text = space + 1;
		indent = NAME_COLUMN;
	}
	fprintf(out, "%*s%s\n", indent, "", text);
}

static void print_options(FILE *out, const struct command *command,
			  const struct option_spec *options)
{
	for (const struct option_spec *option = options; option && option->name; option++) {
		if (option_find(command, option->name, 0) != option)
			continue;

		bool has_letter =
			option->letter && option_find(command, NULL, option->letter) == option;
		int width = has_letter ? fprintf(out, "  -%c, ", option->letter) :
					 fprintf(out, "      ");

		width += fprintf(out, "--%s%s%s", option->name, option->argument ? " " : "",
				 option->argument ? option->argument : "");
		if (width > NAME_COLUMN - 2) {
			fputc('\n', out);
			width = 0;
		}
		print_wrapped(out, NAME_COLUMN - width, option->help);
	}
}

static void print_overview(FILE *out)
{
	fputs("Usage: ttop [OPTIONS] [-- COMMAND...]\n"
	      "       ttop SUBCOMMAND [OPTIONS] [COMMAND...]\n\n"
	      "Shows which call fails, from which line of code, and why. Without a target, it\n"
	      "watches the whole system. On the screen, ? lists the keys.\n"
	      "When something is wrong, begin with: ttop explain COMMAND, or -p PID.\n\n"
	      "Subcommands:\n",
	      out);
	for (const struct command *command = commands_list(); command->name; command++)
		fprintf(out, "  %-8s %s\n", command->name, command->summary);
}

static void print_usage(FILE *out, const struct command *command)
{
	fprintf(out, "Usage: ttop %s", command->name);
	for (const char *const *verb = command->verbs; verb && *verb; verb++)
		fprintf(out, "%s%s%s", verb == command->verbs ? " [" : "|", *verb,
			verb[1] ? "" : "]");
	fprintf(out, " [OPTIONS]%s%s\n\n  %s\n", command->files ? " " : "",
		command->files			?:
			command->traces_nothing ? "" :
						  " [COMMAND...]",
		command->summary);
}

void help_print(FILE *out, const struct invocation *invocation)
{
	const struct command *command = invocation->command;

	if (invocation->is_plain)
		print_overview(out);
	else
		print_usage(out, command);
	fputs("\nOptions:\n", out);
	print_options(out, command, command->options);
	fputs(command->traces_nothing ? "" : "\nOptions of every subcommand:\n", out);
	print_options(out, command, common_options);
	if (invocation->is_plain || command->lacks_manual)
		fputs("\nThe manual: man ttop\n", out);
	else
		fprintf(out, "\nThe manual: man ttop-%s\n", command->name);
}
