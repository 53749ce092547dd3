/* What the user chose for a run. It never changes, so any thread may read it. */
#pragma once

#include <ttop/event/source_class.h>
#include <ttop/event/trace_info.h>

/* --allow */
enum allowance {
	ALLOW_GO_RETURN = 1 << 0,
	ALLOW_MANY_FUNCTIONS = 1 << 1,
	ALLOW_HIGH_RATE = 1 << 2,
	ALLOW_USER_RETURN = 1 << 3,
};

enum command_streams {
	COMMAND_INHERITS,
	COMMAND_STDOUT_TO_STDERR,
	COMMAND_OWN_TERMINAL,
};

struct engine_options {
	const struct source_class *classes[SOURCE_COUNT];
	const void *configs[SOURCE_COUNT];
	/* A bit for each source that starts beside the first ones, and may fail with a notice. */
	unsigned int extra_sources;
	size_t max_stack;     /* 0: no callchains */
	size_t ring_bytes;    /* for each CPU; 0: by the number of CPUs */
	size_t history_bytes; /* 0: the default */
	unsigned int allowed;
	enum clock_style clock;
	enum command_streams command_streams;
	bool interactive; /* there is a screen */
	bool explains;	  /* --explain; the screen has causes without it */
	bool debuginfod;
	const char *vmlinux;
	const char *command_line; /* ttop's own */
	uint64_t duration_ns;	  /* after which capture stops; 0 for no limit */
	/* Optional: can fail engine_start() once the sources run, before the command does. */
	int (*approve_start)(void *context, struct engine *engine, struct error *err);
	void *context;
};

const struct engine_options *engine_options(const struct engine *engine);
/* The ring size for one CPU that --buffer or the default asks for. */
size_t engine_ring_bytes(const struct engine *engine);
