#include "cursor.h"
#include "frame_registers.h"
#include "src/callchain/java/detect.h"
#include "src/callchain/python/python.h"
#include <ttop/arch/register_names.h>
#include <ttop/callchain/stack_copy.h>
#include <ttop/callchain/unwind.h>

#define CACHE_LINE 64
#define PREFETCHED_BYTES (16 * KIB)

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

		/* In an epilogue, what was popped lies below the copy and is in place again. */
		if (!save->loaded)
			value[save->target] = sum;
		else if (!cursor_read(cursor, sum, &value[save->target]) &&
			 (save->target == cursor->roles.return_address ||
			  save->target == cursor->roles.ip))
			return STEP_OFF_COPY;
	}
	memcpy(cursor->value, value, sizeof(value));
	return STEP_DONE;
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

	const struct object *object = object_of_mapping(cursor->symbols, cursor->space, mapping);

	if (object && (object->is_unreadable ||
		       (object->image.abi == ABI_NONE && object->path->text[0] != '[')))
		return STACK_NO_FILE;
	return STACK_NO_UNWIND_INFO;
}

static void cursor_init(struct cursor *cursor, struct symbols *symbols,
			const struct address_space *space, const struct user_stack *stack)
{
	memcpy(cursor->value, stack->registers.value, sizeof(cursor->value));
	cursor->symbols = symbols;
	cursor->space = space;
	cursor->abi = stack->registers.abi;
	cursor->roles = *register_roles(cursor->abi);
	cursor->bytes = stack->bytes;
	cursor->base = cursor->value[cursor->roles.sp];
	cursor->size = stack->size;
	cursor->in_call = false;
	/* Another CPU has written the copy, and each step would wait for its own part. */
	for (size_t at = 0; at < MIN(cursor->size, PREFETCHED_BYTES); at += CACHE_LINE)
		__builtin_prefetch(cursor->bytes + at);
}

/* NULL while the file is being read. */
static inline const struct site *site_at(const struct cursor *cursor, uint64_t stamp,
					 uint64_t address)
{
	uint64_t tag = stamp + cursor->in_call;
	struct recent_site *recent =
		&cursor->symbols->recent[(address ^ address >> 12 ^ tag * 97) % RECENT_SITES];

	if (recent->address == address && recent->tag == tag)
		return recent->site;

	const struct site *site =
		site_in_space(cursor->symbols, cursor->space, address, cursor->in_call);

	if (site)
		*recent = (struct recent_site){ address, tag, site };
	return site;
}

/* Any step. When the chain ends here, it sets @end and returns false. */
static __attribute__((noinline)) bool step_carefully(struct cursor *cursor, const struct site *site,
						     bool copy_is_full, enum stack_end *end)
{
	const struct rule *rule = &site->rule;
	uint64_t ip = cursor->value[cursor->roles.ip], sp = cursor->value[cursor->roles.sp];
	const struct mapping *mapping = code_before(cursor, ip + !cursor->in_call);
	enum step step;

	cursor->left_signal_frame = rule->signal_frame;
	if (rule->kind == RULE_PLAIN || rule->kind == RULE_INDIRECT)
		step = step_by_rule(cursor, site);
	else if (rule->kind == RULE_EXPRESSION && mapping)
		step = expression_step(cursor, mapping);
	else if (rule->kind == RULE_UNKNOWN)
		step = guess_step(cursor, mapping, copy_is_full);
	else
		step = STEP_FAILED;

	/* A table may name only the link register, even for a signal frame. */
	if (rule->signal_frame && cursor->value[cursor->roles.ip] == ip)
		cursor->value[cursor->roles.ip] = cursor->value[cursor->roles.return_address];

	uint64_t outer_sp = cursor->value[cursor->roles.sp];
	bool went_down = step == STEP_DONE && !cursor->left_signal_frame && outer_sp < sp;

	if (rule->kind == RULE_SWITCHED || went_down)
		*end = STACK_SWITCHED;
	else if (step != STEP_DONE)
		*end = why_stopped(cursor, mapping, step, copy_is_full);
	else if (!cursor->left_signal_frame && outer_sp == sp && cursor->in_call)
		*end = STACK_NO_UNWIND_INFO; /* only an interrupted function can have no frame */
	else
		return true;
	return false;
}

/* The address that a return probe has replaced with @ip, if any; else @ip. */
static uint64_t true_return_address(const struct cursor *cursor, const struct user_stack *stack,
				    uint64_t ip)
{
	const struct mapping *mapping = address_space_find(cursor->space, ip);

	if (mapping && strcmp(mapping->path->text, "[uprobes]") != 0)
		return ip;
	/* After a tail call two have one stack pointer, and the newer saw only the trampoline. */
	for (size_t i = stack->diverted_count; i-- > 0;) {
		const struct diverted_return *call = &stack->diverted[i];

		if (call->sp == cursor->value[cursor->roles.sp] && call->address != ip)
			return call->address;
	}
	return ip;
}

static inline uint64_t outer_ip(const struct cursor *cursor, const struct user_stack *stack)
{
	if (ABI_NATIVE != ABI_ARM64 || !cursor->in_call)
		return without_signature(cursor->value[cursor->roles.ip]);

	uint64_t ip = without_signature(cursor->value[cursor->roles.return_address]);

	return stack->diverted_count ? true_return_address(cursor, stack, ip) : ip;
}

/* After a step out of a signal frame. Returns whether the rest is in the other copy. */
static bool enter_interrupted_stack(struct cursor *cursor, const struct interrupted_stack *stack)
{
	if (!stack->sp || cursor->value[cursor->roles.sp] != stack->sp)
		return false;
	cursor->bytes = stack->bytes;
	cursor->base = stack->sp;
	cursor->size = stack->size;
	return true;
}

/* Returns false, for a stack that has to wait for a file. A JVM may end meanwhile. */
static __attribute__((noinline)) bool postpone(const struct cursor *cursor)
{
	struct jvm *jvm = jvm_of_process(cursor);

	if (jvm)
		java_read_ahead(jvm, cursor);
	return false;
}

/* Without a table nothing tells where a function has put its caller's registers. */
static __attribute__((noinline)) void note_registers(const struct cursor *cursor,
						     const struct site *site,
						     struct frame_registers *frames, size_t depth)
{
	struct frame_registers *frame = &frames[depth];
	uint64_t sp_bit = UINT64_C(1) << cursor->roles.sp;

	memcpy(frame->value, cursor->value, sizeof(frame->value));
	frame->ip = cursor->value[cursor->roles.ip];
	frame->in_call = cursor->in_call;
	frame->is_guessed = site->rule.kind == RULE_UNKNOWN;
	frame->cfa = frame->restored = 0;
	for (size_t i = 0; i < site->rule.save_count; i++)
		frame->restored |= UINT64_C(1) << site->saves[i].target;
	frame->known = UINT64_MAX;
	if (!depth)
		return;
	frame[-1].cfa = cursor->value[cursor->roles.sp];
	if (!cursor->in_call)
		return;
	frame->known = frame[-1].is_guessed ?
			       sp_bit :
			       frame[-1].known & registers_kept_by_calls(cursor->abi);
	frame->known |= frame[-1].restored | sp_bit;
}

/* @registers may be NULL. With it, the chain ends before a JVM's frames. */
static bool unwind_native(struct symbols *symbols, const struct address_space *space,
			  const struct user_stack *stack, struct unwinding *out,
			  struct frame_registers *registers)
{
	const uint64_t stamp = address_space_stamp(space);
	uint64_t *const pointers = out->stack_pointers;
	struct frame *const frames = out->frames;
	const size_t max = out->max;
	enum stack_end end = STACK_MAX_DEPTH;
	struct cursor cursor;
	bool copy_is_full = stack->full;
	size_t depth = 0;

	out->depth = 0;
	out->end = STACK_COMPLETE;
	if (stack->registers.abi == ABI_NONE)
		return true;
	cursor_init(&cursor, symbols, space, stack);
	symbols->awaited = NULL;

	const struct register_roles roles = cursor.roles;

	for (uint64_t ip = cursor.value[roles.ip]; depth < max;) {
		const struct site *site = site_at(&cursor, stamp, ip);

		if (!site)
			return postpone(&cursor);

		struct jvm *jvm = site->rule.kind == RULE_UNKNOWN ? jvm_at(&cursor) : NULL;

		if (jvm && registers)
			break;
		if (jvm) {
			out->depth = depth;
			if (!java_walk(jvm, &cursor, copy_is_full, out))
				return true;
			depth = out->depth;
			ip = cursor.value[roles.ip];
			continue;
		}
		if (registers)
			note_registers(&cursor, site, registers, depth);
		if (pointers)
			pointers[depth] = cursor.value[roles.sp];
		frames[depth++] = (struct frame){ ip, site->location };
		if (site->rule.kind == RULE_OUTERMOST) {
			end = STACK_COMPLETE;
			break;
		}
		if (step_quickly(&cursor, site))
			cursor.in_call = true;
		else if (step_carefully(&cursor, site, copy_is_full, &end) && !symbols->awaited)
			cursor.in_call = !cursor.left_signal_frame;
		else
			break;
		if (!cursor.in_call && enter_interrupted_stack(&cursor, &stack->interrupted))
			copy_is_full = stack->interrupted.full;
		ip = outer_ip(&cursor, stack);
		cursor.value[roles.ip] = ip;
		if (!ip && cursor.in_call) {
			/* /proc gives a blocked thread's stack and instruction pointers only. */
			bool lacks_link_register = roles.return_address != roles.ip && depth == 1;

			end = lacks_link_register ? STACK_UNREADABLE : STACK_COMPLETE;
			break;
		}
	}
	out->depth = depth;
	/* A source may copy less when it knows that few frames are wanted. */
	out->end = depth == max && end == STACK_COPY_FULL ? STACK_MAX_DEPTH : end;
	return !symbols->awaited;
}

bool unwind_try(struct symbols *symbols, const struct address_space *space,
		const struct user_stack *stack, struct unwinding *out)
{
	struct unwinding native;

	if (stack->python.size) {
		python_prepare(&symbols->python, out, &native);
		return unwind_native(symbols, space, stack, &native, NULL) &&
		       python_merge(symbols, space, stack, &native, out);
	}
	if (!unwind_native(symbols, space, stack, out, NULL))
		return false;
	if (symbols->python.has_seen_loop)
		python_explain_absence(symbols, space, stack, out);
	return true;
}

void unwind_user(struct symbols *symbols, const struct address_space *space,
		 const struct user_stack *stack, struct unwinding *out)
{
	while (!unwind_try(symbols, space, stack, out))
		loader_wait(symbols->loader, symbols->awaited);
}

size_t unwind_registers(struct symbols *symbols, const struct address_space *space,
			const struct user_stack *stack, struct frame_registers *out, size_t max)
{
	struct unwinding found = { xcalloc(max, sizeof(struct frame)), .max = max };

	while (!unwind_native(symbols, space, stack, &found, out))
		loader_wait(symbols->loader, symbols->awaited);
	free(found.frames);
	return found.depth;
}
