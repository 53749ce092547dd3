/* One line of text that says what to probe. Parsing it touches no file and no kernel state. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/error.h>
#include <ttop/base/vector.h>

#define PROBE_DEFINITION_MAX 4000
#define PROBE_NAME_MAX 63
#define PROBE_ARGUMENTS_MAX 120
#define PROBE_SET_MAX_BYTES MIB
#define PROBE_SET_MAX_PROBES 1000

enum probe_kind {
	PROBE_KPROBE,
	PROBE_KRETPROBE,
	PROBE_UPROBE,
	PROBE_URETPROBE,
	PROBE_EPROBE,
	PROBE_SYNTHETIC,
	PROBE_FPROBE,
	PROBE_TPROBE,
	PROBE_TRACEPOINT,
	PROBE_WATCHPOINT,
	PROBE_KIND_COUNT,
};

const char *probe_kind_name(enum probe_kind kind);
int probe_kind_parse(const char *name, enum probe_kind *kind, struct error *err);
/* The kind of a tracefs line with this prefix ("r10") and this text after its name. */
enum probe_kind probe_kind_of_line(const char *prefix, const char *body);

static inline bool probe_kind_is_user(enum probe_kind kind)
{
	return kind == PROBE_UPROBE || kind == PROBE_URETPROBE;
}

enum probe_syntax {
	PROBE_SYNTAX_POINT, /* perf probe's */
	PROBE_SYNTAX_RAW,   /* a tracefs line */
	PROBE_SYNTAX_SQL,
	PROBE_SYNTAX_EVENT, /* names an event that exists */
	PROBE_SYNTAX_WATCH, /* mem:... */
};

enum probe_moment {
	PROBE_AT_PLACE,
	PROBE_AT_RETURN,
	PROBE_TIMED, /* entry and return, as one event */
};

struct probe_argument {
	char *name, *expression, *type; /* the name and the type may be NULL */
	bool for_filter;		/* only the filter names it */
};

/* It owns its strings. What the text leaves out is NULL or 0. */
struct probe_definition {
	enum probe_syntax syntax;
	char *group, *name;
	char *filter;

	char *prefix; /* of a raw line: "p", "r10" */
	char *body;   /* what follows a raw line's name or "mem:", or the query */

	char *binary;
	char *function, *file, *marker;
	bool with_parts; /* FUNC.* */
	bool has_line;
	uint32_t line; /* from the function's first line, unless there is a file */
	uint64_t offset;
	enum probe_moment moment;
	VECTOR(struct probe_argument) arguments;
};

/* @binary, or NULL for the kernel, holds the functions of a text that names no binary. */
int probe_definition_parse(struct probe_definition *out, const char *text, const char *binary,
			   struct error *err);
/* Reads GROUP:NAME as BINARY:FUNCTION, which the text alone cannot tell from it. */
void probe_definition_take_as_function(struct probe_definition *definition);
/* Adds a text for each item of a comma list such as "vfs_read,vfs_write count"; or @text itself. */
int probe_list_split(const char *text, struct name_list *out, struct error *err);
/* The length of a definition's first word. A C++ function's can have spaces in parentheses. */
size_t probe_place_length(const char *text);
void probe_definition_free(struct probe_definition *definition);
/* Text that parses to the same definition. */
void probe_definition_format(struct buffer *out, const struct probe_definition *definition);
/* Only its part from the binary to the line or offset. */
void probe_definition_format_place(struct buffer *out, const struct probe_definition *definition);
/* A path or a function's name, in quotes if it needs them. */
void probe_format_word(struct buffer *out, const char *word);

/* By its ending. */
bool probe_is_source_file(const char *name);
bool probe_name_is_valid(const char *name);
/* A valid name of at most @limit bytes that resembles @text. The caller frees it. */
char *probe_name_from(const char *text, size_t limit);

/* Probe sets. Reading adds the definitions, all or none. @label names the set in errors. */
int probe_set_parse(const char *bytes, size_t length, const char *label, const char *binary,
		    struct name_list *definitions, struct error *err);
int probe_set_read(const char *path, const char *binary, struct name_list *definitions,
		   struct error *err);
void probe_set_format(struct buffer *out, const struct name_list *definitions);
