/* The command line as a whole. */
#pragma once

#include <stdio.h>

#include "command.h"

/* Up to the first without a name. */
const struct command *commands_list(void);
const struct command *command_of_plain_ttop(void);

extern const struct option_spec common_options[];

int cli_main(int argc, char **argv);

/* Fills @invocation from the words after "ttop". */
int invocation_parse(struct invocation *invocation, char *const *words, struct error *err);
void invocation_free(struct invocation *invocation);

/* Whether the run prints only at its end, and only a signal brings that. */
static inline bool invocation_seems_to_hang(const struct invocation *invocation, bool has_findings)
{
	bool prints_at_end = has_findings || invocation->report.view || invocation->folded ||
			     invocation->only_exports;
	bool has_end = invocation->target.command.count || invocation->duration_ns ||
		       invocation->max_events || invocation->stop_on;

	return invocation->batch && !invocation->quiet && prints_at_end && !has_end;
}

/* The option that a command knows by this name or letter, or NULL. */
const struct option_spec *option_find(const struct command *command, const char *name, char letter);

void help_print(FILE *out, const struct invocation *invocation);
/* The completion script for "bash" or "zsh". */
int completion_print(FILE *out, const char *shell, struct error *err);
