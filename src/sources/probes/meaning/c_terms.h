/* The parts of an expression while it is rewritten, and C's arithmetic on them. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

enum expression_kind {
	EXPRESSION_UNKNOWN, /* it needs something that only the kernel has */
	EXPRESSION_CONSTANT,
	EXPRESSION_NUMBER,
	EXPRESSION_STRING,
	EXPRESSION_BYTES,
};

struct term {
	enum expression_kind kind;
	const char *text; /* needs no parentheses as an operand */
	uint64_t value;	  /* of a constant */
	bool is_signed, is_wide, is_input;
};

/* Each of these gives its text to @texts to own. An unknown operand makes the result unknown. */

struct term term_make(struct name_list *texts, enum expression_kind kind, const char *format, ...)
	PRINTF_LIKE(3);
struct term term_constant(struct name_list *texts, uint64_t value, bool is_signed, bool is_wide);
/* To an integer of @size bytes. */
struct term term_cast(struct name_list *texts, struct term term, uint32_t size, bool is_signed);
struct term term_unary(struct name_list *texts, char sign, struct term operand);
struct term term_binary(struct name_list *texts, struct term left, const char *sign,
			struct term right);
struct term term_choice(struct name_list *texts, struct term condition, struct term yes,
			struct term no);
/* Reverses the order of the low @size bytes. */
struct term term_swapped(struct name_list *texts, struct term term, uint32_t size);

static inline bool term_is_number(struct term term)
{
	return term.kind == EXPRESSION_CONSTANT || term.kind == EXPRESSION_NUMBER;
}
