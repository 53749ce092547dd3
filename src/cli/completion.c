/* Shell completions, from the option tables. */
#include <ttop/base/text.h>

#include "cli.h"

#define GROUP_FIELDS "comm pid tid uid cpu name errno path caller stack failed cgroup container pod"

struct shell {
	const char *name, *head, *tail;
	void (*print_option)(FILE *out, const char *flag, const struct option_spec *option);
};

/* How the shells complete an argument of this name. */
static const struct argument_kind {
	const char *name, *bash, *zsh;
} argument_kinds[] = {
	{ "FILE", "-f", "_files" },
	{ "VMLINUX", "-f", "_files" },
	{ "PATH", "-d", "_files -W /sys/fs/cgroup -/" },
	{ "USER", "-u", "_users" },
	{ "PID", "-W '$(ls /proc | grep ^[0-9])'", "_pids" },
	{ "CLOCK", "-W 'wall mono relative'", "(wall mono relative)" },
	{ "VIEW", "-W 'top tree'", "(top tree)" },
	{ "FIELD,", "-W '" GROUP_FIELDS "'", "_values -s , field " GROUP_FIELDS },
	{ "FIELD", "-W 'duration ret'", "(duration ret)" },
	{ "SHELL", "-W 'bash zsh'", "(bash zsh)" },
	{ "GUARD", "-W 'user-return go-return many-functions high-rate'",
	  "(user-return go-return many-functions high-rate)" },
	{ "", "-W ''", " " },
};

/* NULL for an option that needs no argument. */
static const struct argument_kind *kind_of(const struct option_spec *option)
{
	const struct argument_kind *kind = argument_kinds;

	if (!option->argument || option->argument[0] == '[')
		return NULL;
	while (!starts_with(option->argument, kind->name))
		kind++;
	return kind;
}

static void print_bash_option(FILE *out, const char *flag, const struct option_spec *option)
{
	fprintf(out, "\t\t\t[%s]=\"", flag);
	for (const char *at = kind_of(option) ? kind_of(option)->bash : ""; *at; at++)
		fprintf(out, "%s%c", *at == '$' ? "\\" : "", *at);
	fputs("\"\n", out);
}

static void print_zsh_option(FILE *out, const char *flag, const struct option_spec *option)
{
	fprintf(out, "\t\t\"*%s%s[", flag, kind_of(option) && flag[1] == '-' ? "=" : "");
	for (const char *at = option->help; *at; at++)
		fprintf(out, "%s%c", strchr("[]\"$`\\", *at) ? "\\" : "", *at);
	fprintf(out, "]%s%s\"\n", kind_of(option) ? ":value:" : "",
		kind_of(option) ? kind_of(option)->zsh : "");
}

static const struct shell shells[] = {
	{ "bash",
	  "_ttop() {\n"
	  "\tlocal word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} names\n"
	  "\tlocal -A flags\n\tlocal files\n"
	  "\tcase ${COMP_WORDS[1]} in\n",
	  "\tesac\n"
	  "\tif [[ ${flags[$before]} ]]; then\n"
	  "\t\tmapfile -t COMPREPLY < <(eval \"compgen ${flags[$before]} -- \\\"\\$word\\\"\")\n"
	  "\telif [[ $word == -* ]]; then\n"
	  "\t\tmapfile -t COMPREPLY < <(compgen -W \"${!flags[*]}\" -- \"$word\")\n"
	  "\telif [[ $names && ($COMP_CWORD == 1 || ($COMP_CWORD == 2 && $before != -*)) ]]; then\n"
	  "\t\tmapfile -t COMPREPLY < <(compgen -W \"$names\" -- \"$word\")\n"
	  "\telse\n"
	  "\t\t[[ $files ]] || mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
	  "\tfi\n"
	  "}\n"
	  "complete -o default -F _ttop ttop\n",
	  print_bash_option },
	{ "zsh",
	  "#compdef ttop\nlocal -a flags\nlocal names files subcommand=$words[2]\ncase $subcommand "
	  "in\n",
	  "esac\n"
	  "if [[ $CURRENT -gt 2 && $subcommand != -* ]]; then\n"
	  "\tshift words\n"
	  "\t((CURRENT--))\n"
	  "fi\n"
	  "[[ $CURRENT == 2 && $names && $PREFIX != -* ]] && compadd ${=names} && return\n"
	  "[[ $files ]] && { _arguments -s -S $flags '*:recording:_files'; return }\n"
	  "_arguments -s -S -A '-*' $flags '*::command:_normal'\n",
	  print_zsh_option },
};

static void print_options(FILE *out, const struct shell *shell, const struct command *command,
			  const struct option_spec *options)
{
	for (const struct option_spec *option = options; option && option->name; option++) {
		char flag[64];

		snprintf(flag, sizeof(flag), "--%s", option->name);
		if (option_find(command, option->name, 0) == option)
			shell->print_option(out, flag, option);
		if (option->letter && option_find(command, NULL, option->letter) == option)
			shell->print_option(out, (char[]){ '-', option->letter, 0 }, option);
	}
}

/* @words are those that can follow @pattern: subcommands or verbs. */
static void print_case(FILE *out, const struct shell *shell, const char *pattern,
		       const struct command *command, struct buffer *words)
{
	fprintf(out, "\t%s)\n\t\tnames='%s' files='%s'\n\t\tflags=(\n", pattern, buffer_text(words),
		command->files ?: "");
	print_options(out, shell, command, command->options);
	print_options(out, shell, command, common_options);
	fputs("\t\t) ;;\n", out);
}

static void print_script(FILE *out, const struct shell *shell)
{
	struct buffer names = { 0 }, verbs = { 0 };

	fputs(shell->head, out);
	for (const struct command *command = commands_list(); command->name; command++) {
		buffer_clear(&verbs);
		for (const char *const *verb = command->verbs; verb && *verb; verb++)
			buffer_printf(&verbs, "%s ", *verb);
		buffer_printf(&names, "%s ", command->name);
		print_case(out, shell, command->name, command, &verbs);
	}
	print_case(out, shell, "*", command_of_plain_ttop(), &names);
	fputs(shell->tail, out);
	buffer_free(&names);
	buffer_free(&verbs);
}

int completion_print(FILE *out, const char *shell, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(shells); i++) {
		if (!strcmp(shell, shells[i].name)) {
			print_script(out, &shells[i]);
			return 0;
		}
	}
	return error_usage(err, "--completion: there is none for '%s'. Choose bash or zsh.", shell);
}
