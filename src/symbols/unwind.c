#include "cursor.h"

/* The kernel's signal frame, with all vector state, is smaller than this. */
#define SIGNAL_FRAME_MAX (16 * KIB)
/* A frame pointer further than this above the copy is no frame pointer. */
#define FRAME_SIZE_MAX MIB
/* Above it, arm64 keeps a pointer's signature. */
#define ARM64_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* The usual step, with one check for all its reads. False leaves it to step_by_rule(). */
static inline bool step_quickly(struct cursor *cursor, const struct site *site)
{
	const struct rule *rule = &site->rule;
	uint64_t cfa = cursor->value[rule->cfa_register] + rule->cfa_offset,
		 at = cfa - cursor->base;

	if (rule->kind != RULE_PLAIN || cursor->roles.word_size != sizeof(uint64_t) ||
	    at > cursor->size || at < rule->save_depth || cfa <= cursor->value[cursor->roles.sp])
		return false;

	const char *top = cursor->bytes + at;

	for (const struct saved_register *save = site->saves, *end = save + rule->save_count;
	     save < end; save++)
		memcpy(&cursor->value[save->target], top + save->offset, sizeof(uint64_t));
	cursor->value[cursor->roles.sp] = cfa;
	return true;
}

static enum step step_by_rule(struct cursor *cursor, const struct site *site)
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

		/* In an epilogue, what has been popped lies below the copy and is in place again.
		 */
		if (!save->loaded)
			value[save->target] = sum;
		else if (!cursor_read(cursor, sum, &value[save->target]) &&
			 save->target == cursor->roles.return_address)
			return STEP_OFF_COPY;
	}
	memcpy(cursor->value, value, sizeof(value));
	return STEP_DONE;
}

static uint64_t without_signature(uint64_t address)
{
	return ABI_NATIVE == ABI_ARM64 ? address & ARM64_ADDRESS_MASK : address;
}

static const struct mapping *code_before(const struct cursor *cursor, uint64_t return_address)
{
	const struct mapping *mapping =
		address_space_find(cursor->space, without_signature(return_address) - 1);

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

static inline const struct site *site_at(struct address_space *space, uint64_t address,
					 bool in_call)
{
	uint64_t tag = space->table->stamp + in_call;
	struct recent_site *recent =
		&space->symbols->recent[(address ^ address >> 12 ^ tag * 97) % RECENT_SITES];

	if (recent->address != address || recent->tag != tag)
		*recent = (struct recent_site){ address, tag,
						address_space_site(space, address, in_call) };
	return recent->site;
}

/* Any step. When the chain ends here, it sets @end and returns false. */
static __attribute__((noinline)) bool step_carefully(struct cursor *cursor, const struct site *site,
						     bool copy_is_full, enum stack_end *end)
{
	const struct rule *rule = &site->rule;
	uint64_t ip = cursor->value[cursor->roles.ip], sp = cursor->value[cursor->roles.sp];
	const struct mapping *mapping = code_before(cursor, ip + !cursor->in_call);
	enum step step;

	if (rule->kind == RULE_PLAIN || rule->kind == RULE_INDIRECT)
		step = step_by_rule(cursor, site);
	else if (rule->kind == RULE_LIBUNWIND && mapping)
		step = libunwind_step(cursor, mapping);
	else if (rule->kind == RULE_UNKNOWN)
		step = step_without_rule(cursor, mapping, copy_is_full);
	else
		step = STEP_FAILED;

	uint64_t outer_sp = cursor->value[cursor->roles.sp];

	if (rule->kind == RULE_SWITCHED)
		*end = STACK_SWITCHED;
	else if (step != STEP_DONE)
		*end = why_stopped(cursor, mapping, step, copy_is_full);
	else if (!rule->signal_frame && outer_sp < sp)
		*end = STACK_SWITCHED;
	else if (!rule->signal_frame && outer_sp == sp && cursor->in_call)
		*end = STACK_NO_UNWIND_INFO; /* only an interrupted function can have no frame */
	else
		return true;
	return false;
}

enum stack_end unwind_user_with_pointers(struct address_space *space,
					 const struct user_stack *stack, struct frame *frames,
					 uint64_t *pointers, size_t max, size_t *count)
{
	enum stack_end end = STACK_MAX_DEPTH;
	struct cursor cursor;
	size_t depth = 0;

	*count = 0;
	if (stack->registers.abi == ABI_NONE)
		return STACK_COMPLETE;
	cursor_init(&cursor, space, stack);

	const struct register_roles roles = cursor.roles;

	for (uint64_t ip = cursor.value[roles.ip]; depth < max;) {
		const struct site *site = site_at(space, ip, cursor.in_call);

		if (pointers)
			pointers[depth] = cursor.value[roles.sp];
		frames[depth++] = (struct frame){ ip, site->location };
		if (site->rule.kind == RULE_OUTERMOST) {
			end = STACK_COMPLETE;
			break;
		}
		if (!step_quickly(&cursor, site) &&
		    !step_carefully(&cursor, site, stack->full, &end))
			break;
		cursor.in_call = !site->rule.signal_frame;
		ip = without_signature(cursor.value[roles.return_address]);
		cursor.value[roles.ip] = ip;
		if (!ip && cursor.in_call) {
			end = STACK_COMPLETE;
			break;
		}
	}
	*count = depth;
	/* A source may copy less when it knows that few frames are wanted. */
	return depth == max && end == STACK_COPY_FULL ? STACK_MAX_DEPTH : end;
}

enum stack_end unwind_user(struct address_space *space, const struct user_stack *stack,
			   struct frame *frames, size_t max, size_t *count)
{
	return unwind_user_with_pointers(space, stack, frames, NULL, max, count);
}
