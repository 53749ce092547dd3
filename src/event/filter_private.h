#pragma once

#include <ttop/event/filter.h>

#define MEMO_SLOTS 1024

enum node_kind {
	NODE_AND,
	NODE_OR,
	NODE_NOT,
	NODE_WORD,
	NODE_TERM,
};

enum comparison {
	COMPARE_EQUAL,
	COMPARE_MATCH,
	COMPARE_LESS,
	COMPARE_AT_MOST,
	COMPARE_GREATER,
	COMPARE_AT_LEAST,
};

/* What a term looks at. */
enum subject {
	SUBJECT_FIELD,
	SUBJECT_PID,
	SUBJECT_TID,
	SUBJECT_UID,
	SUBJECT_CPU,
	SUBJECT_COMM,
	SUBJECT_NAME,
	SUBJECT_TYPE,
	SUBJECT_CGROUP,
	SUBJECT_CONTAINER,
	SUBJECT_POD,
	SUBJECT_STACK,
	SUBJECT_CALLER,
	SUBJECT_FAILED,
	SUBJECT_ROUTINE,
};

/* A node's cached lookups for one event type. */
struct type_note {
	bool known, matches;
	uint8_t slot, text_slot;
};

struct node {
	enum node_kind kind;
	struct node *left, *right; /* NODE_NOT has only the left */

	enum subject subject;
	enum comparison comparison;
	char *field;
	size_t column;
	char *text; /* the word or value */
	size_t length;
	bool is_glob, is_number, is_negative, is_duration, is_real;
	uint64_t number, duration_ns;
	double real;

	VECTOR(struct type_note) types; /* by the type's id */
	/* Cached results for strings and stacks, by their hash. The lowest bit is the result. */
	uint64_t *memo;
};

struct filter {
	struct node *root;
	VECTOR(struct node *) nodes;
	struct buffer scratch;
};
