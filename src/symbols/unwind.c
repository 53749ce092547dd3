#include "cursor.h"

/* The kernel's signal frame, with all vector state, is smaller than this. */
#define SIGNAL_FRAME_MAX (16 * KIB)
/* A frame pointer further than this above the copy is no frame pointer. */
#define FRAME_SIZE_MAX MIB
/* Above it, arm64 keeps a pointer's signature. */
#define ARM64_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

static enum step step_plain(struct cursor *cursor, const struct site *site)
{
	uint64_t cfa = cursor->value[site->rule.cfa_register] + site->rule.cfa_offset;

	for (size_t i = 0; i < site->rule.save_count; i++) {
		const struct saved_register *save = &site->saves[i];

		/* In an epilogue, what has been popped lies below the copy and is in place again.
		 */
		if (!cursor_read(cursor, cfa + save->offset, &cursor->value[save->target]) &&
		    save->target == cursor->roles.return_address)
			return STEP_OFF_COPY;
	}
	cursor->value[cursor->roles.sp] = cfa;
	return STEP_DONE;
}

static enum step step_indirect(struct cursor *cursor, const struct site *site)
{
	const struct rule *rule = &site->rule;
	uint64_t cfa = cursor->value[rule->cfa_register] + rule->cfa_offset, value[REGISTERS_MAX];

	if (rule->cfa_loaded && !cursor_read(cursor, cfa, &cfa))
		return STEP_OFF_COPY;
	cfa += rule->cfa_addend;
	memcpy(value, cursor->value, sizeof(value));
	value[cursor->roles.sp] = cfa;
	for (size_t i = 0; i < rule->save_count; i++) {
		const struct saved_register *save = &site->saves[i];
		uint64_t sum =
			(save->base == BASE_CFA ? cfa : cursor->value[save->base]) + save->offset;

		if (!save->loaded)
			value[save->target] = sum;
		else if (!cursor_read(cursor, sum, &value[save->target]) &&
			 save->target == cursor->roles.return_address)
			return STEP_OFF_COPY;
	}
	memcpy(cursor->value, value, sizeof(value));
	return STEP_DONE;
}

static uint64_t without_signature(const struct cursor *cursor, uint64_t address)
{
	return cursor->abi == ABI_ARM64 ? address & ARM64_ADDRESS_MASK : address;
}

static const struct mapping *code_before(const struct cursor *cursor, uint64_t return_address)
{
	const struct mapping *mapping =
		address_space_find(cursor->space, without_signature(cursor, return_address) - 1);

	return mapping && mapping->object ? mapping : NULL;
}

/* Whether the x86 instruction that ends at @end can be a call: direct, or FF /2 in any form. */
static bool ends_in_call(const uint8_t *end)
{
	for (int length = 2; length <= 7; length++) {
		uint8_t operand = end[1 - length], mode = operand >> 6, base = operand & 7;
		int size = 2 + (mode != 3 && base == 4) + (mode == 1);

		if (mode == 2 || (mode == 0 && base == 5))
			size += 4;
		if (end[-length] == 0xff && (operand & 0x38) == 0x10 && size == length)
			return true;
	}
	return end[-5] == 0xe8;
}

static bool follows_call(const struct cursor *cursor, uint64_t address)
{
	const struct mapping *mapping = code_before(cursor, address);
	uint8_t code[7];
	uint64_t bias;

	return mapping && mapping_bias(mapping, &bias) &&
	       image_read(&mapping->object->image, address - bias - sizeof(code), code,
			  sizeof(code)) == sizeof(code) &&
	       ends_in_call(code + sizeof(code));
}

/*
 * For innermost code without a table or a frame: the C library's clone(), a stub, the target of a
 * wild call. The 32-bit vDSO's syscall entry has pushed three registers, the frame pointer last.
 */
static bool step_frameless(struct cursor *cursor, const struct mapping *mapping)
{
	const struct register_roles *roles = &cursor->roles;
	uint64_t *value = cursor->value, slot = value[roles->sp], address;

	if (roles->return_address != roles->ip)
		return !mapping && code_before(cursor, value[roles->return_address]);

	bool in_vdso = cursor->abi == ABI_I386 && mapping && !strcmp(mapping->path->text, "[vdso]");

	if (in_vdso)
		slot += 3 * (uint64_t)roles->word_size;
	if (!cursor_read(cursor, slot, &address) || !follows_call(cursor, address))
		return false;
	if (in_vdso)
		cursor_read(cursor, value[roles->sp], &value[roles->frame_pointer]);
	value[roles->ip] = address;
	value[roles->sp] = slot + roles->word_size;
	return true;
}

static enum step step_frame_pointer(struct cursor *cursor, bool copy_is_full)
{
	const struct register_roles *roles = &cursor->roles;
	uint64_t *value = cursor->value, frame = value[roles->frame_pointer], outer, address;

	if (frame < value[roles->sp] || frame % roles->word_size)
		return STEP_FAILED;
	if (!cursor_read(cursor, frame, &outer) ||
	    !cursor_read(cursor, frame + roles->word_size, &address))
		return copy_is_full && frame - cursor->base < cursor->size + FRAME_SIZE_MAX ?
			       STEP_OFF_COPY :
			       STEP_FAILED;
	if (!code_before(cursor, address))
		return STEP_FAILED;
	value[roles->frame_pointer] = outer;
	value[roles->return_address] = address;
	value[roles->sp] = frame + 2 * (uint64_t)roles->word_size;
	return STEP_DONE;
}

static enum step step_without_rule(struct cursor *cursor, const struct mapping *mapping,
				   bool copy_is_full)
{
	bool generated = mapping && mapping->object->kind == OBJECT_JIT;

	if (!cursor->in_call && !generated && step_frameless(cursor, mapping))
		return STEP_DONE;
	return mapping ? step_frame_pointer(cursor, copy_is_full) : STEP_FAILED;
}

static enum stack_end why_stopped(const struct cursor *cursor, const struct mapping *mapping,
				  enum step step, bool copy_is_full)
{
	if (!mapping)
		return STACK_NO_MAPPING;
	if (cursor->value[cursor->roles.sp] - cursor->base > cursor->size + SIGNAL_FRAME_MAX)
		return STACK_SWITCHED;
	if (step == STEP_OFF_COPY || !cursor->size)
		return copy_is_full ? STACK_COPY_FULL : STACK_UNREADABLE;

	const struct object *object = mapping->object;
	bool is_special = object->path->text[0] == '[';

	return object->image.abi == ABI_NONE && !is_special ? STACK_NO_FILE : STACK_NO_UNWIND_INFO;
}

static void cursor_init(struct cursor *cursor, struct address_space *space,
			const struct user_stack *stack)
{
	memcpy(cursor->value, stack->registers.value, sizeof(cursor->value));
	cursor->space = space;
	cursor->abi = stack->registers.abi;
	cursor->roles = *register_roles(cursor->abi);
	cursor->bytes = stack->bytes;
	cursor->base = cursor->value[cursor->roles.sp];
	cursor->size = stack->size;
	cursor->in_call = false;
}

/* The mapping of code at @address, or NULL. A caller is mostly in the @last one. */
static const struct mapping *code_at(const struct address_space *space, const struct mapping *last,
				     uint64_t address)
{
	if (last && address - last->start < last->end - last->start)
		return last;
	last = address_space_find(space, address);
	return last && last->object ? last : NULL;
}

enum stack_end unwind_user_with_pointers(struct address_space *space,
					 const struct user_stack *stack, struct frame *frames,
					 uint64_t *pointers, size_t max, size_t *count)
{
	struct symbols *symbols = space->symbols;
	const struct mapping *mapping = NULL;
	struct cursor cursor;

	*count = 0;
	if (stack->registers.abi == ABI_NONE)
		return STACK_COMPLETE;
	cursor_init(&cursor, space, stack);

	const struct register_roles roles = cursor.roles;
	uint64_t ip = cursor.value[roles.ip];

	for (size_t depth = 0; depth < max; depth++) {
		enum site_kind kind = cursor.in_call ? SITE_RETURN : SITE_INSTRUCTION;
		uint64_t sp = cursor.value[roles.sp];
		enum step step;

		mapping = code_at(space, mapping, ip - cursor.in_call);

		const struct site *site = mapping ?
						  site_find(symbols, mapping->object,
							    mapping_offset_of(mapping, ip), kind) :
						  site_find(symbols, symbols->nowhere, ip, kind);

		frames[depth] = (struct frame){ ip, site->location };
		if (pointers)
			pointers[depth] = sp;
		*count = depth + 1;
		if (site->rule.kind == RULE_PLAIN)
			step = step_plain(&cursor, site);
		else if (site->rule.kind == RULE_OUTERMOST)
			return STACK_COMPLETE;
		else if (site->rule.kind == RULE_SWITCHED)
			return STACK_SWITCHED;
		else if (site->rule.kind == RULE_INDIRECT)
			step = step_indirect(&cursor, site);
		else if (site->rule.kind == RULE_LIBUNWIND && mapping)
			step = libunwind_step(&cursor, mapping);
		else
			step = step_without_rule(&cursor, mapping, stack->full);
		if (step != STEP_DONE)
			return depth + 1 == max && step == STEP_OFF_COPY ?
				       STACK_MAX_DEPTH :
				       why_stopped(&cursor, mapping, step, stack->full);
		/* Only an interrupted function can have no frame; else the table is wrong. */
		if (!site->rule.signal_frame && cursor.value[roles.sp] < sp + cursor.in_call)
			return site->rule.kind == RULE_PLAIN && cursor.value[roles.sp] == sp ?
				       STACK_NO_UNWIND_INFO :
				       STACK_SWITCHED;
		cursor.in_call = !site->rule.signal_frame;
		ip = cursor.value[roles.ip] =
			without_signature(&cursor, cursor.value[roles.return_address]);
		if (!ip && cursor.in_call)
			return STACK_COMPLETE;
	}
	return STACK_MAX_DEPTH;
}

enum stack_end unwind_user(struct address_space *space, const struct user_stack *stack,
			   struct frame *frames, size_t max, size_t *count)
{
	return unwind_user_with_pointers(space, stack, frames, NULL, max, count);
}
