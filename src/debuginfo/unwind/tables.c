/* Reduces a place in a file's unwind tables to a rule. It runs in capture, and asks no parser. */
#include "tables.h"
#include "expression.h"
#include <dwarf.h>

/* The dynamic linker's entry code has no table, and calls out within this many bytes. */
#define ENTRY_CODE_SIZE 80

/* A DWARF expression of the form base + offset, perhaps loaded, plus addend. */
struct term {
	int base;
	int64_t offset, addend;
	bool loaded;
};

void unwind_tables_free(struct unwind_tables *tables)
{
	if (!tables)
		return;
	cfi_index_free(&tables->eh_frame);
	cfi_index_free(&tables->debug_frame);
	image_free(&tables->image);
	free(tables->go_bytes);
	free(tables);
}

/* @base is BASE_CFA if the expression starts with that on its stack, and else -1. */
static bool parse_term(enum abi abi, struct cfi_bytes bytes, int base, struct term *term)
{
	struct operation op;

	*term = (struct term){ base };
	for (bool first = true; bytes.at < bytes.end; first = false) {
		if (!operation_take(&bytes, &op))
			return false;
		if (first && op.atom == DW_OP_bregx) {
			term->base = register_from_dwarf(abi, op.dwarf_register);
			term->offset = (int64_t)op.number;
		} else if (op.atom == DW_OP_plus_uconst) {
			int64_t *sum = term->loaded ? &term->addend : &term->offset;

			*sum = (int64_t)((uint64_t)*sum + op.number);
		} else if (op.atom == DW_OP_deref && !term->loaded) {
			term->loaded = true;
		} else {
			return false;
		}
	}
	return true;
}

/* False if it takes a general expression. */
static bool term_of(enum abi abi, const struct cfi_index *index, const struct cfi_cell *cell,
		    int first_base, struct term *term)
{
	if (cell->way == WAY_OFFSET)
		*term = (struct term){ BASE_CFA, cell->offset };
	else if (cell->way == WAY_REGISTER)
		*term = (struct term){ register_from_dwarf(abi, cell->dwarf_register),
				       cell->offset };
	else if (!parse_term(abi, cfi_bytes_of(index, cell->expression), first_base, term))
		return false;
	return term->base >= 0 && term->offset == (int32_t)term->offset &&
	       term->addend == (int32_t)term->addend;
}

static enum rule_kind translate(enum abi abi, const struct cfi_index *index,
				const struct cfi_row *row, struct rule *rule,
				struct saved_register *saves)
{
	const struct register_roles *roles = register_roles(abi);
	bool returns = roles->return_address != roles->ip;
	struct term term;

	if (row->return_column >= REGISTERS_MAX)
		return RULE_UNKNOWN;
	if (row->cells[row->return_column].way == WAY_UNDEFINED)
		return RULE_OUTERMOST;
	if (row->cfa.way == WAY_SAME)
		return RULE_UNKNOWN;

	bool general = !term_of(abi, index, &row->cfa, -1, &term);
	bool indirect = term.loaded || row->is_signal_frame;

	*rule = (struct rule){ .cfa_register = (uint8_t)term.base,
			       .cfa_loaded = term.loaded,
			       .signal_frame = row->is_signal_frame,
			       .cfa_offset = (int32_t)term.offset,
			       .cfa_addend = (int32_t)term.addend };
	for (int number = 0; number < roles->dwarf_count; number++) {
		uint8_t target = (uint8_t)register_from_dwarf(abi, number);
		const struct cfi_cell *cell = &row->cells[number];

		if (cell->way == WAY_SAME || cell->way == WAY_UNDEFINED)
			continue;
		returns |= target == roles->return_address;
		general |= !term_of(abi, index, cell, BASE_CFA, &term) || term.loaded;
		if (target == roles->sp && term.base == BASE_CFA && cell->is_value && !term.offset)
			continue;
		indirect |= term.base != BASE_CFA || cell->is_value || target == roles->sp;
		saves[rule->save_count++] =
			(struct saved_register){ (int32_t)term.offset, target, (uint8_t)term.base,
						 !cell->is_value };
	}
	if (!returns)
		return RULE_UNKNOWN;
	return general ? RULE_EXPRESSION : indirect ? RULE_INDIRECT : RULE_PLAIN;
}

static enum rule_kind find_in_cfi(enum abi abi, const struct cfi_index *index, uint64_t address,
				  struct rule *rule, struct saved_register *saves)
{
	struct cfi_row row;

	return cfi_row_at(index, address, &row) ? translate(abi, index, &row, rule, saves) :
						  RULE_UNKNOWN;
}

static enum rule_kind find_in_go(const struct go_table *table, uint64_t address, bool in_call,
				 struct rule *rule, struct saved_register *saves)
{
	struct go_function function;

	if (!go_function_at(table, address, &function))
		return RULE_UNKNOWN;
	/* Go does not mark the stub at the entry point. */
	if (function.outermost || address == table->image->entry)
		return RULE_OUTERMOST;
	if (function.switches_stack && in_call) {
		struct buffer name = { 0 };
		/* It enters the scheduler, which never returns to the goroutine's frames. */
		bool final = !strcmp(go_function_name(table, &function, &name), "runtime.mcall");

		buffer_free(&name);
		return final ? RULE_OUTERMOST : RULE_SWITCHED;
	}

	const struct register_roles *roles = register_roles(table->image->abi);
	int32_t size = go_frame_size(table, &function, address), word = roles->word_size;
	bool pushed = roles->return_address == roles->ip;

	if (size < 0 || size > INT32_MAX - word)
		return RULE_UNKNOWN;
	*rule = (struct rule){ .cfa_register = roles->sp,
			       .cfa_offset = pushed ? size + word : size };
	if (pushed || size)
		saves[rule->save_count++] =
			(struct saved_register){ pushed ? -word : -size, roles->return_address,
						 BASE_CFA, true };
	return RULE_PLAIN;
}

/* Whether the instruction at @address belongs to "mov x8, #139; svc #0" or follows it. */
static bool is_arm64_signal_return(struct image image, int fd, uint64_t address, bool in_call)
{
	static const uint32_t trampoline[] = { 0xd2801168, 0xd4000001 };
	uint32_t code[ARRAY_SIZE(trampoline)];

	image.fd = fd;
	for (uint64_t back = 0; back <= (in_call ? 0 : sizeof(code)); back += sizeof(*code))
		if (image_read(&image, address - back, code, sizeof(code)) == sizeof(code) &&
		    !memcmp(code, trampoline, sizeof(code)))
			return true;
	return false;
}

/* The kernel gives its arm64 trampoline no table. The signal frame has all registers in order. */
static enum rule_kind describe_arm64_signal_frame(struct rule *rule, struct saved_register *saves)
{
	/* After the siginfo, the head of a ucontext and the fault's address. */
	const int32_t first = 128 + 176 + 8, word = sizeof(uint64_t);
	const struct register_roles *roles = register_roles(ABI_ARM64);

	*rule = (struct rule){ .cfa_register = roles->sp,
			       .cfa_offset = first + word * roles->sp,
			       .cfa_loaded = true,
			       .signal_frame = true };
	for (uint8_t target = 0; target < roles->dwarf_count; target++)
		saves[rule->save_count++] =
			(struct saved_register){ first + word * target, target, roles->sp, true };
	return RULE_INDIRECT;
}

void unwind_tables_find(struct unwind_tables *tables, int fd, uint64_t address, bool in_call,
			struct rule *rule, struct saved_register *saves)
{
	const struct image *image = &tables->image;
	enum rule_kind kind = find_in_cfi(image->abi, &tables->eh_frame, address, rule, saves);

	if ((kind == RULE_UNKNOWN || rule->signal_frame) && image->abi == ABI_ARM64 &&
	    is_arm64_signal_return(*image, fd, address + in_call, in_call))
		kind = describe_arm64_signal_frame(rule, saves);
	/* A signal trampoline is returned to at its first byte, and ends with its syscall. */
	if (kind == RULE_UNKNOWN &&
	    find_in_cfi(image->abi, &tables->eh_frame, in_call ? address + 1 : address - 1, rule,
			saves) == RULE_INDIRECT &&
	    rule->signal_frame)
		kind = RULE_INDIRECT;
	if (kind == RULE_UNKNOWN)
		kind = find_in_go(&tables->go, address, in_call, rule, saves);
	if (kind == RULE_UNKNOWN)
		kind = find_in_cfi(image->abi, &tables->debug_frame, address, rule, saves);
	if (kind == RULE_UNKNOWN && tables->entry && address - tables->entry < ENTRY_CODE_SIZE)
		kind = RULE_OUTERMOST;
	if (kind != RULE_PLAIN && kind != RULE_INDIRECT)
		*rule = (struct rule){ .signal_frame =
					       kind == RULE_EXPRESSION && rule->signal_frame };
	for (size_t i = 0; kind == RULE_PLAIN && i < rule->save_count; i++) {
		if (saves[i].offset > -(int32_t)sizeof(uint64_t))
			kind = RULE_INDIRECT;
		rule->save_depth = MAX(rule->save_depth, -(uint32_t)saves[i].offset);
	}
	rule->kind = (uint8_t)kind;
}

static bool evaluate_cell(const struct cfi_index *index, const struct cfi_cell *cell,
			  const struct frame_view *view, const uint64_t *cfa, uint64_t *out)
{
	int from = register_from_dwarf(view->abi, cell->dwarf_register);

	if (cell->way == WAY_EXPRESSION)
		return expression_run(cfi_bytes_of(index, cell->expression), view, cfa, out);
	if (cell->way == WAY_OFFSET && cfa)
		*out = *cfa + cell->offset;
	else if (cell->way == WAY_REGISTER && from >= 0)
		*out = view->registers[from] + cell->offset;
	else
		return false;
	return true;
}

bool unwind_tables_step(const struct unwind_tables *tables, uint64_t address,
			const struct frame_view *view, uint64_t *outer)
{
	const struct register_roles *roles = register_roles(view->abi);
	const struct cfi_index *index = &tables->eh_frame;
	struct cfi_row row;
	uint64_t cfa;

	if (!cfi_row_at(index, address, &row) &&
	    !cfi_row_at(index = &tables->debug_frame, address, &row))
		return false;
	if (!evaluate_cell(index, &row.cfa, view, NULL, &cfa))
		return false;
	memcpy(outer, view->registers, REGISTERS_MAX * sizeof(*outer));
	outer[roles->sp] = cfa;
	for (int number = 0; number < roles->dwarf_count; number++) {
		const struct cfi_cell *cell = &row.cells[number];
		int target = register_from_dwarf(view->abi, number);
		uint64_t word;

		if (cell->way == WAY_SAME || cell->way == WAY_UNDEFINED)
			continue;
		if (evaluate_cell(index, cell, view, &cfa, &word) &&
		    (cell->is_value || view->read(view->context, word, &word)))
			outer[target] = word;
		else if (target == roles->return_address || target == roles->ip)
			return false;
	}
	return true;
}
