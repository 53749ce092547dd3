/* The parts of a query that joins two events. Parsing touches no file and no kernel state. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

enum query_side {
	QUERY_START,
	QUERY_END,
	QUERY_SIDES, /* also: not known */
};

struct query_operand {
	char *text;	   /* "a.dfd" */
	const char *field; /* the end of the text */
	enum query_side side;
};

/* LEFT, or the sum or difference of the two. */
struct query_column {
	struct query_operand left, right;
	char sign;   /* '+', '-' or 0 */
	char *label; /* may be NULL */
};

struct query_key {
	struct query_operand operands[QUERY_SIDES]; /* as written: the end's may come first */
};

/* It owns its strings. */
struct probe_query {
	VECTOR(struct query_column) columns;
	VECTOR(struct query_key) keys;
	char *events[QUERY_SIDES], *aliases[QUERY_SIDES]; /* an alias may be NULL */
	char *condition;				  /* what follows WHERE, or NULL */
};

/* False for what it does not know, which is left to libtracefs. Free @out in either case. */
bool probe_query_parse(struct probe_query *out, const char *text);
void probe_query_free(struct probe_query *query);
/* Whether it is STACKTRACE, which chooses the callchain and is no field. */
bool query_column_is_stack(const struct query_column *column);
/* The part that every libtracefs can translate: one key, and no stack. */
void probe_query_format_plain(struct buffer *out, const struct probe_query *query);
/* The length of the name, the quoted string or the single character at @text. */
size_t query_token_length(const char *text);
