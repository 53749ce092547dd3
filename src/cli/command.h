/* Subcommands and their options. One table feeds the parser, --help and the manual's test. */
#pragma once

#include <ttop/engine/engine.h>
#include <ttop/engine/event_types.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/status.h>
#include <ttop/event/filter.h>
#include <ttop/formats/recording.h>
#include <ttop/formats/report.h>

enum export_kind {
	EXPORT_PPROF,
	EXPORT_TRACE_JSON,
	EXPORT_COUNT,
};

/* What every command's options ask for. */
struct invocation {
	const struct command *command;
	const char *verb; /* "record" in "ttop stat record", or NULL */
	bool is_plain;	  /* "ttop" without a subcommand */
	void *settings;	  /* the command's own: settings_size zeroed bytes */

	struct target target;
	struct engine_options engine;
	bool callchains, no_callchains, traces_relay, mouse;

	bool batch; /* parsing also sets it for a pipe, --json and -o */
	bool json, folded, quiet;
	struct report_options report;
	struct name_list group_fields; /* owns the report's keys */
	const char *export_paths[EXPORT_COUNT];
	bool only_exports; /* no option asks to print the events too */
	const char *output_path;
	const char *old_output_path; /* where an existing output is moved; NULL to truncate it */
	struct name_list inputs;     /* files that the command's own options read */
	struct name_list operands;   /* the command's files */
	const char *filter, *stop_on;
	uint64_t duration_ns, max_events;
	const char *record_path, *replay_path;
	struct rotation rotation;
	uint64_t last_ns; /* of a flight recorder; else 0 */
	const char *save_on;

	bool wants_help, wants_version;
	const char *completion_shell;
};

/* Refuses an output that is also an input or another output. */
int invocation_check_files(const struct invocation *invocation, struct error *err);
/* Checks the files and opens the output of -o, for a run that needs no session. */
int invocation_open_output(const struct invocation *invocation, struct output *output,
			   struct error *err);

struct option_spec {
	const char *name;     /* the long one, without dashes; NULL ends a table */
	char letter;	      /* 0 for none */
	const char *argument; /* its name in --help; NULL for none; "[NAME]" if optional */
	const char *help;
	/* @argument lasts until the exit. The parser puts the option's name before errors. */
	int (*apply)(struct invocation *invocation, const char *argument, struct error *err);
	bool suits_replay; /* a command's own option that shapes the output, not the capture */
};

struct command {
	/* For a source's command, these two come from sources.def. */
	const char *name;
	enum source_id source;

	const char *summary;
	const char *const *verbs;	   /* NULL, or a list that ends with NULL */
	const struct option_spec *options; /* they win over common options of the same name */
	size_t settings_size;
	void (*free_settings)(void *settings); /* optional: frees what the settings point to */
	bool traces_nothing;		       /* so it has none of the common options */
	const char *const *kept_options;       /* but these; NULL, or a list that ends with NULL */
	const char *files; /* what it takes in place of a COMMAND, for --help; NULL for nothing */
	bool lacks_manual; /* it has no manual page of its own */
	/* Returns the exit status, or -1 with @err set. */
	int (*run)(struct invocation *invocation, struct error *err);
};

struct session_plan {
	const void *config;    /* for the command's source */
	int replay_fd;	       /* if above 0, a recording to replay, named by replay_path */
	bool shows_findings;   /* the screen opens on them */
	bool *was_interrupted; /* optional: set if a signal has told ttop to end */
	/* Optional: the batch sink in place of the text, JSON or folded one. NULL sets @err. */
	struct sink *(*alloc_sink)(struct invocation *invocation, struct engine *engine,
				   struct output *output, struct error *err);
};

/* Traces, on the screen or in batch, until the end. Returns as run() does. */
int session_run(struct invocation *invocation, const struct session_plan *plan, struct error *err);

/* From here on there is state to clean up, so signals are read from the returned descriptor. */
int session_catch_signals(const struct invocation *invocation);

/* The filter that @option gave as @text. Without a text there is none, and no failure. */
int option_parse_filter(struct filter **filter, const char *option, const char *text,
			struct error *err);
/* Fails at the first field that is not in @known. @filter may be NULL. */
int option_check_filter(const struct filter *filter, const char *option, const char *text,
			const struct name_list *known, struct error *err);

/* One line on standard error, escaped. */
void print_notice(const char *text);
