#include <inttypes.h>

#include "c_terms.h"
#include "record.h"

/* Some rewrites repeat an operand, so nesting them makes the text grow fast. */
#define TEXT_MAX (32 * KIB)
#define SIGN_BIT ((uint64_t)1 << 63)

static const struct term unknown;

struct term term_make(struct name_list *texts, enum expression_kind kind, const char *format, ...)
{
	struct buffer text = { 0 };

	buffer_add_arguments(&text, format);
	if (text.length > TEXT_MAX) {
		buffer_free(&text);
		return unknown;
	}
	vector_push(texts, buffer_take(&text));
	return (struct term){ kind, texts->items[texts->count - 1], .is_wide = true };
}

struct term term_constant(struct name_list *texts, uint64_t value, bool is_signed, bool is_wide)
{
	value = word_extend(value, is_wide ? 8 : 4, is_signed);

	struct term term = term_make(texts, EXPRESSION_CONSTANT, "%" PRIu64, value);

	return (struct term){ term.kind, term.text, value, is_signed, is_wide };
}

static bool is_one_of(const char *sign, const char *list)
{
	size_t length = strlen(sign);

	for (const char *at = list; (at = strstr(at, sign)); at++)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static uint64_t fold(uint64_t a, const char *sign, uint64_t b)
{
	switch (sign[0]) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '/':
		return b ? a / b : 0;
	case '%':
		return b ? a % b : 0;
	case '&':
		return sign[1] ? a && b : a & b;
	case '|':
		return sign[1] ? a || b : a | b;
	case '=':
		return a == b;
	case '!':
		return a != b;
	case '<':
		return sign[1] == '<' ? a << (b & 63) : sign[1] ? a <= b : a < b;
	default:
		return sign[1] == '>' ? a >> (b & 63) : sign[1] ? a >= b : a > b;
	}
}

/* One operation on unsigned 64-bit numbers. The cast keeps the library from regrouping it. */
static struct term apply(struct name_list *texts, struct term a, const char *sign, struct term b)
{
	if (!term_is_number(a) || !term_is_number(b))
		return unknown;
	if (a.kind == EXPRESSION_CONSTANT && b.kind == EXPRESSION_CONSTANT)
		return term_constant(texts, fold(a.value, sign, b.value), false, true);
	if (strchr("/%", sign[0]) && !(b.kind == EXPRESSION_CONSTANT && b.value))
		return b.kind == EXPRESSION_CONSTANT ? unknown :
						       term_make(texts, EXPRESSION_NUMBER,
								 "(u64)(%s ? (u64)(%s %s %s) : 0)",
								 b.text, a.text, sign, b.text);
	return term_make(texts, EXPRESSION_NUMBER, "(u64)(%s %s %s)", a.text, sign, b.text);
}

static struct term apply_number(struct name_list *texts, struct term a, const char *sign,
				uint64_t b)
{
	return apply(texts, a, sign, term_constant(texts, b, false, true));
}

struct term term_cast(struct name_list *texts, struct term term, uint32_t size, bool is_signed)
{
	bool is_input = term.is_input;

	if (!term_is_number(term))
		return term;
	if (size < 8) {
		uint64_t half = is_signed ? (uint64_t)1 << (8 * size - 1) : 0;

		term = half ? apply_number(texts, term, "+", half) : term;
		term = apply_number(texts, term, "&", word_extend(UINT64_MAX, size, false));
		term = half ? apply_number(texts, term, "-", half) : term;
	}
	term.is_signed = is_signed || size < sizeof(int);
	term.is_wide = size == 8;
	term.is_input = is_input;
	return term;
}

/* C's usual arithmetic conversions. */
static bool is_signed_together(struct term a, struct term b)
{
	return a.is_wide == b.is_wide ? a.is_signed && b.is_signed :
	       a.is_wide	      ? a.is_signed :
					b.is_signed;
}

static struct term convert(struct name_list *texts, struct term term, bool is_signed, bool is_wide)
{
	if (!is_wide && term.is_signed != is_signed)
		term = term_cast(texts, term, 4, is_signed);
	term.is_signed = is_signed;
	term.is_wide = is_wide;
	term.is_input = false;
	return term;
}

static struct term compare(struct name_list *texts, struct term a, const char *sign, struct term b)
{
	struct term result;

	if (a.is_signed && strchr("<>", sign[0]))
		result = apply(texts, apply_number(texts, a, "+", SIGN_BIT), sign,
			       apply_number(texts, b, "+", SIGN_BIT));
	else
		result = apply(texts, a, sign, b);
	result.is_signed = true;
	result.is_wide = false;
	return result;
}

/* Divides or shifts the magnitude of a negative @a, since the library has only unsigned numbers. */
static struct term scale_down(struct name_list *texts, struct term a, const char *sign,
			      struct term b)
{
	struct term base = term_constant(texts, sign[0] == '>' ? UINT64_MAX : 0, false, true);

	return term_choice(
		texts, apply_number(texts, a, "&", SIGN_BIT),
		apply(texts, base, "-", apply(texts, apply(texts, base, "-", a), sign, b)),
		apply(texts, a, sign, b));
}

struct term term_binary(struct name_list *texts, struct term left, const char *sign,
			struct term right)
{
	bool shifts = is_one_of(sign, " << >> ");
	bool is_signed = shifts ? left.is_signed : is_signed_together(left, right);
	bool is_wide = left.is_wide || (right.is_wide && !shifts);
	struct term result;

	if (is_one_of(sign, " && || "))
		return compare(texts, left, sign, right);
	left = convert(texts, left, is_signed, is_wide);
	right = shifts ? apply_number(texts, right, "&", 63) :
			 convert(texts, right, is_signed, is_wide);
	if (is_one_of(sign, " == != < <= > >= "))
		return compare(texts, left, sign, right);
	if (sign[0] == '^')
		result = apply(texts, apply(texts, left, "|", right), "-",
			       apply(texts, left, "&", right));
	else if (is_signed && is_one_of(sign, " / % >> "))
		result = scale_down(texts, left, sign, right);
	else
		result = apply(texts, left, sign, right);
	if (!is_wide && is_one_of(sign, " + - * << "))
		return term_cast(texts, result, 4, is_signed);
	result.is_signed = is_signed;
	result.is_wide = is_wide;
	return result;
}

struct term term_unary(struct name_list *texts, char sign, struct term operand)
{
	struct term base = term_constant(texts, sign == '~' ? UINT64_MAX : 0, true, false);

	return term_binary(texts, base, sign == '!' ? "==" : sign == '+' ? "+" : "-", operand);
}

struct term term_choice(struct name_list *texts, struct term condition, struct term yes,
			struct term no)
{
	struct term result;

	if (condition.kind == EXPRESSION_CONSTANT)
		return condition.value ? yes : no;
	if (condition.kind != EXPRESSION_NUMBER || !yes.kind || !no.kind ||
	    term_is_number(yes) != term_is_number(no))
		return unknown;
	if (!term_is_number(yes))
		return term_make(texts, EXPRESSION_STRING, "(%s ? %s : %s)", condition.text,
				 yes.text, no.text);
	result = term_make(texts, EXPRESSION_NUMBER, "(u64)(%s ? %s : %s)", condition.text,
			   yes.text, no.text);
	result.is_signed = is_signed_together(yes, no);
	result.is_wide = yes.is_wide || no.is_wide;
	return result;
}

struct term term_swapped(struct name_list *texts, struct term term, uint32_t size)
{
	struct term sum = term_constant(texts, 0, false, true);

	for (uint64_t byte = 0; byte < size; byte++)
		sum = apply(
			texts, apply_number(texts, sum, "<<", 8), "|",
			apply_number(texts, apply_number(texts, term, ">>", 8 * byte), "&", 0xff));
	return sum;
}
