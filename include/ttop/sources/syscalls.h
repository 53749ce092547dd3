/* Syscalls as events. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/event/source_class.h>

struct output;
struct sink;
struct why;

enum syscalls_engine {
	SYSCALLS_ENGINE_BEST,
	SYSCALLS_ENGINE_BPF,
	SYSCALLS_ENGINE_PERF,
};

/* No config stands for failing_only and nothing else. */
struct syscalls_config {
	bool failing_only;
	struct name_list calls;	 /* the terms of -e */
	struct name_list errnos; /* the terms of --errno */
	uint64_t min_duration_ns;
	enum syscalls_engine engine;
	bool why;
	bool all_fields; /* of structures */
	bool has_string_size;
	uint32_t string_size;
	bool count_only; /* make no events; see syscalls_summary_alloc() */
};

extern const struct source_class syscalls_source_class;

/* Add the terms of a list that a user typed. Names of calls are checked when the source starts. */
int syscalls_config_add_calls(struct syscalls_config *config, const char *list, struct error *err);
int syscalls_config_add_errnos(struct syscalls_config *config, const char *list, struct error *err);
int syscalls_config_set_string_size(struct syscalls_config *config, const char *size,
				    struct error *err);
void syscalls_config_free(struct syscalls_config *config);

/*
 * A sink that writes totals at the end: of what the source counted if it makes no events, else of
 * the events. It writes a table, or JSON lines inside the frame of @json, which it then owns.
 */
struct sink *syscalls_summary_alloc(struct source *source, struct output *output,
				    struct sink *json);

/* For the screen; none of these blocks. */

/* Failing calls only, or all calls. */
bool syscalls_failing_only(struct source *source);
void syscalls_set_failing_only(struct source *source, bool failing_only);

/* Whether -e, --errno or --duration leave some calls out. */
bool syscalls_narrowed(struct source *source);

/* See ttop/sources/why.h. */
struct why *syscalls_why(struct source *source);

/* Routine failures that were counted instead of sent. */
uint64_t syscalls_routine_hidden(struct source *source);
/* From now on, sends routine failures with these errnos; with @all, every one. No others. */
void syscalls_send_routine(struct source *source, bool all, const struct id_list *errnos);
