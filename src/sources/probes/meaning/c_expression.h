/*
 * Rewrites the C expressions of a print format into the part of C that libtraceevent evaluates
 * correctly. Left to itself, it groups operators wrongly, compares signed numbers as unsigned, does
 * not know the kernel's enums, divides by zero, and gives up a whole format for one unknown call.
 */
#pragma once

#include "c_terms.h"

struct tep_event;
struct tep_format_field;

enum input_shape {
	INPUT_NUMBER, /* extended to 64 bits */
	INPUT_BYTES,
	INPUT_LENGTH, /* of a dynamic array */
	INPUT_BITMASK,
};

/* A part of the record. The rewritten text calls the one at index N "REC->inN". */
struct expression_input {
	const struct tep_format_field *field;
	enum input_shape shape;
	uint32_t offset, size;
};

/* What the expressions of one printed value have in common. Zero it, and set the first group. */
struct expression_scope {
	struct tep_event *event;
	bool (*find_constant)(void *context, const char *name, uint64_t *value);
	void *context;

	VECTOR(struct expression_input) inputs;
	VECTOR(uint64_t) listed; /* the numbers that its tables have names for */
	bool swaps_bytes;
};

struct expression {
	enum expression_kind kind;
	bool is_input; /* just one input, perhaps with casts */
};

/* Adds the rewritten @text to @out. With @for_character, 'x' is a string of one letter. */
struct expression expression_rewrite(struct expression_scope *scope, const char *text,
				     bool for_character, struct buffer *out);
/* The length of @text up to the first comma or closing bracket that is not nested or quoted. */
size_t expression_length(const char *text);
