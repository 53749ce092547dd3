/* ttop probe: its options, and what it does without tracing. */
#pragma once

#include <ttop/sources/probes.h>

#include "command.h"

struct planner;

/* An option that names probes, with the -x that was in force for it. */
struct probe_word {
	enum {
		WORD_WATCH,
		WORD_KEEP,
		WORD_TIME,
		WORD_SQL,
		WORD_FILE
	} role;
	const char *text, *binary;
};

struct probe_settings {
	VECTOR(struct probe_word) words;
	const char *binary, *first_binary;
	struct name_list to_keep, to_delete;
	struct probes_config config;
	bool by_kind, force, dry_run, verbose;
	enum probe_kind kind;
	const char *list, *functions, *variables, *lines;
};

/* --del, --add, --dry-run, --list, -F, -V and -L, in that order. */
int probe_manage(struct invocation *invocation, struct error *err);
int probe_look_up(const struct probe_settings *settings, const struct planner *planner,
		  struct buffer *out, struct error *err);
