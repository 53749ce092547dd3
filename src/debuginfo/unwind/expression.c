#include "expression.h"
#include <dwarf.h>

/* Each pushes at most one word, so this bounds the stack too. */
#define OPERATIONS_MAX 32

struct stack {
	uint64_t words[OPERATIONS_MAX + 1];
	size_t depth;
};

/* From DW_OP_const1u on, each size comes unsigned and then signed. */
static uint64_t take_constant(struct cfi_bytes *bytes, uint8_t atom)
{
	unsigned int rank = atom - DW_OP_const1u, size = 1u << rank / 2, unused = 64 - 8 * size;
	uint64_t value = cfi_take_fixed(bytes, size);

	return rank % 2 ? (uint64_t)((int64_t)(value << unused) >> unused) : value;
}

bool operation_take(struct cfi_bytes *bytes, struct operation *out)
{
	if (bytes->at == bytes->end)
		return false;

	uint8_t atom = *bytes->at++;

	*out = (struct operation){ DW_OP_constu };
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		out->number = atom - DW_OP_lit0;
	} else if (atom >= DW_OP_const1u && atom <= DW_OP_const8s) {
		out->number = take_constant(bytes, atom);
	} else if (atom == DW_OP_constu || atom == DW_OP_consts) {
		out->number = cfi_take_leb128(bytes, atom == DW_OP_consts);
	} else if (atom == DW_OP_bregx || (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)) {
		out->atom = DW_OP_bregx;
		out->dwarf_register = atom == DW_OP_bregx ? cfi_take_leb128(bytes, false) :
							    (uint64_t)(atom - DW_OP_breg0);
		out->number = cfi_take_leb128(bytes, true);
	} else {
		out->atom = atom;
		out->number = atom == DW_OP_plus_uconst ? cfi_take_leb128(bytes, false) : 0;
	}
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	int order = COMPARE((int64_t)*left, (int64_t)right);

	switch (atom) {
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_xor:
		*left ^= right;
		return true;
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_shr:
		*left = right < 64 ? *left >> right : 0;
		return true;
	case DW_OP_shra:
		*left = (uint64_t)((int64_t)*left >> MIN(right, 63));
		return true;
	case DW_OP_eq:
	case DW_OP_ne:
		*left = !order == (atom == DW_OP_eq);
		return true;
	case DW_OP_lt:
	case DW_OP_ge:
		*left = (order < 0) == (atom == DW_OP_lt);
		return true;
	case DW_OP_gt:
	case DW_OP_le:
		*left = (order > 0) == (atom == DW_OP_gt);
		return true;
	default:
		return false;
	}
}

static bool push(struct stack *stack, uint64_t word)
{
	stack->words[stack->depth++] = word;
	return true;
}

/* The stack is not empty. */
static bool run_on_top(struct stack *stack, const struct operation *op,
		       const struct frame_view *view)
{
	uint64_t *top = &stack->words[stack->depth - 1], word = *top;

	switch (op->atom) {
	case DW_OP_deref:
		return view->read(view->context, word, top);
	case DW_OP_plus_uconst:
		*top += op->number;
		return true;
	case DW_OP_neg:
		*top = -word;
		return true;
	case DW_OP_not:
		*top = ~word;
		return true;
	case DW_OP_dup:
		return push(stack, word);
	case DW_OP_drop:
		stack->depth--;
		return true;
	case DW_OP_over:
		return stack->depth > 1 && push(stack, top[-1]);
	case DW_OP_swap:
		if (stack->depth < 2)
			return false;
		*top = top[-1];
		top[-1] = word;
		return true;
	default:
		return --stack->depth && combine(op->atom, top - 1, word);
	}
}

static bool run_operation(struct stack *stack, const struct operation *op,
			  const struct frame_view *view)
{
	if (op->atom == DW_OP_constu)
		return push(stack, op->number);
	if (op->atom != DW_OP_bregx)
		return op->atom == DW_OP_nop || (stack->depth && run_on_top(stack, op, view));

	int from = register_from_dwarf(view->abi, op->dwarf_register);

	return from >= 0 && push(stack, view->registers[from] + op->number);
}

bool expression_run(struct cfi_bytes bytes, const struct frame_view *view, const uint64_t *first,
		    uint64_t *result)
{
	struct stack stack = { { first ? *first : 0 }, first != NULL };
	struct operation op;

	for (size_t count = 0; operation_take(&bytes, &op); count++)
		if (count == OPERATIONS_MAX || !run_operation(&stack, &op, view))
			return false;
	if (!stack.depth)
		return false;
	*result = stack.words[stack.depth - 1];
	return true;
}
