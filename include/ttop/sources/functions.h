/* Calls of kernel functions as events, from ftrace. */
#pragma once

#include <ttop/aggregate/callees.h>
#include <ttop/event/source_class.h>

/* More functions than this are traced only when the user has agreed. */
#define FUNCTIONS_MANY 200
/* The calls that one call graph holds. */
#define FUNCTIONS_MAX_CALLS 8192

extern const struct source_class functions_source_class;

enum function_role {
	FUNCTIONS_TRACED,  /* -T */
	FUNCTIONS_GRAPHED, /* -G */
	FUNCTIONS_SKIPPED, /* -N */
	FUNCTION_ROLE_COUNT,
};

/* What a call graph leaves out. A zeroed one leaves out nothing. */
struct graph_limits {
	uint32_t levels;   /* the graphed function's is the first; 0 for all */
	uint64_t least_ns; /* of a call */
};

/* The source's config. A pattern is a glob, or GLOB:mod:MODULE. */
struct function_choice {
	struct name_list patterns[FUNCTION_ROLE_COUNT];
	bool allow_many;
	struct graph_limits limits;
	enum {
		RETURNS_IF_POSSIBLE,
		RETURNS_ASKED_FOR, /* their lack is worth a notice */
		RETURNS_UNWANTED,
	} returns;
};

struct function_choice function_choice_copy(const struct function_choice *choice);
void function_choice_free(struct function_choice *choice);

struct traceable_function {
	const char *name;
	const char *module; /* NULL in the kernel proper */
};

/* What ftrace can trace, by name. Immutable. */
struct function_catalog {
	VECTOR_FIELDS(struct traceable_function);
	char *text;
};

/* It takes a moment. NULL sets @err, which says why the function tracer cannot be used. */
struct function_catalog *function_catalog_load(struct error *err);
/* Takes over @text, which reads as available_filter_functions. */
struct function_catalog *function_catalog_parse(char *text);
void function_catalog_free(struct function_catalog *catalog);

bool function_matches(const struct traceable_function *function, const char *pattern);
/* Whether a pattern of @role names it, and none of the skipped ones. */
bool function_is_chosen(const struct traceable_function *function,
			const struct function_choice *choice, enum function_role role);
size_t function_catalog_count(const struct function_catalog *catalog, const char *pattern);
size_t function_catalog_count_chosen(const struct function_catalog *catalog,
				     const struct function_choice *choice, enum function_role role);
/* Fails if @pattern is malformed or matches nothing, and then names near matches. */
int function_catalog_check(const struct function_catalog *catalog, const char *pattern,
			   struct error *err);

/* For the screen; none of these blocks. */

struct function_choice functions_copy_choice(struct source *source);
/* Starts the source anew, on a copy of @choice. */
void functions_choose(struct source *source, const struct function_choice *choice);
/* Whether the last run was stopped because events came faster than they were read. */
bool functions_overloaded(struct source *source);
