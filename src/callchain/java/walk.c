#include "walk.h"

#define WORD sizeof(uint64_t)
/* The caller's frame pointer, and above it the return address. */
#define RECORD_BYTES (2 * WORD)
/* A frame that ends further than this above the copy is no frame. */
#define FRAME_BYTES_MAX MIB
/* Virtual threads, whose older frames wait in the heap, came with this version. */
#define CONTINUATIONS_VERSION 19

/* How far below its record an interpreted frame keeps these. HotSpot does not describe them. */
#define CALLER_SP_SLOT (1 * WORD)
#define METHOD_SLOT (3 * WORD)
#define X86_BYTECODE_SLOT (8 * WORD)
#define ARM64_BYTECODE_SLOT (9 * WORD)
/* The interpreter's bytecode pointer, r13 or x22, as perf numbers it. */
#define X86_BYTECODE_REGISTER 21
#define ARM64_BYTECODE_REGISTER 22

struct walk {
	struct jvm *jvm;
	const struct cursor *cursor;
	struct unwinding *out;
	bool is_arm64, copy_is_full;
	uint64_t pc, sp, fp;
	bool interrupted; /* at any instruction, so its frame may be half built */
	bool calls_java;  /* the frame before it was a Java method's */
};

/* These return false if the chain ends, and then say why. */

static bool stop(struct walk *walk, enum stack_end end)
{
	struct unwinding *out = walk->out;

	/* A source may copy less when it knows that few frames are wanted. */
	out->end = end == STACK_COPY_FULL && out->depth == out->max ? STACK_MAX_DEPTH : end;
	return false;
}

static bool read_stack(struct walk *walk, uint64_t address, uint64_t *word)
{
	const struct cursor *cursor = walk->cursor;

	if (cursor_read(cursor, address, word))
		return true;
	if (address - cursor->base > cursor->size + FRAME_BYTES_MAX)
		return stop(walk, STACK_NO_UNWIND_INFO);
	return stop(walk, walk->copy_is_full ? STACK_COPY_FULL : STACK_UNREADABLE);
}

/* A NULL @location adds nothing. */
static bool add_frame(struct walk *walk, const struct location *location)
{
	struct unwinding *out = walk->out;

	if (!location)
		return true;
	if (out->depth == out->max)
		return stop(walk, STACK_MAX_DEPTH);
	if (out->stack_pointers)
		out->stack_pointers[out->depth] = walk->sp;
	out->frames[out->depth++] = (struct frame){ walk->pc, location };
	return true;
}

static bool stop_at_unknown_code(struct walk *walk)
{
	return add_frame(walk, walk->jvm->unknown) && stop(walk, STACK_CODE_GONE);
}

static bool leave_by_record(struct walk *walk, uint64_t record)
{
	if (record < walk->sp || record % WORD)
		return stop(walk, STACK_NO_UNWIND_INFO);
	walk->sp = record + RECORD_BYTES;
	return read_stack(walk, record, &walk->fp) && read_stack(walk, record + WORD, &walk->pc);
}

static bool leave_frameless(struct walk *walk)
{
	if (walk->is_arm64) {
		walk->pc = walk->cursor->value[walk->cursor->roles.return_address];
		return true;
	}
	walk->sp += WORD;
	return read_stack(walk, walk->sp - WORD, &walk->pc);
}

static bool holds_return_address(const struct walk *walk, uint64_t slot)
{
	uint64_t word;

	return cursor_read(walk->cursor, slot, &word) &&
	       jvm_has_code(walk->jvm, without_signature(word));
}

/* Compiled code leaves the frame pointer as it found it, so it may be that of an outer frame. */
static bool owns_frame_pointer(const struct walk *walk)
{
	if (walk->fp - walk->sp > walk->cursor->size)
		return false;
	for (uint64_t slot = walk->sp; slot < walk->fp; slot += WORD)
		if (holds_return_address(walk, slot))
			return false;
	return true;
}

static uint64_t bytecode_slot(bool is_arm64)
{
	return is_arm64 ? ARM64_BYTECODE_SLOT : X86_BYTECODE_SLOT;
}

/* Arguments and locals lie between the record and a compiled caller's own frame. */
static bool leave_interpreted(struct walk *walk, const struct java_site *site, uint64_t caller_sp)
{
	if (!add_frame(walk, site ? site->location : walk->jvm->unknown) ||
	    !leave_by_record(walk, walk->fp))
		return false;
	walk->sp = MAX(walk->sp, caller_sp);
	walk->calls_java = true;
	return true;
}

/* Then the frame pointer is the caller's, which needs no exact stack pointer. */
static bool returns_to_interpreter(const struct walk *walk)
{
	uint64_t word;

	return !walk->is_arm64 && cursor_read(walk->cursor, walk->sp, &word) &&
	       jvm_interprets_at(walk->jvm, word);
}

/* While a method is entered or left, it is not named; the interpreter's own name stands for it. */
static bool step_between_methods(struct walk *walk)
{
	const struct java_site *site = jvm_site_of_code(walk->jvm, walk->pc);
	uint64_t method, caller_sp = walk->cursor->value[X86_BYTECODE_REGISTER];

	/* The record is there, and the rest is being pushed. The caller's sp comes first. */
	if (!walk->is_arm64 && walk->fp - walk->sp < X86_BYTECODE_SLOT)
		return (walk->fp == walk->sp ||
			read_stack(walk, walk->fp - CALLER_SP_SLOT, &caller_sp)) &&
		       leave_interpreted(walk, site, caller_sp);
	/* The frame has the bytecode of its latest call, which tells nothing now. */
	if (owns_frame_pointer(walk) &&
	    cursor_read(walk->cursor, walk->fp - METHOD_SLOT, &method) &&
	    cursor_read(walk->cursor, walk->fp - CALLER_SP_SLOT, &caller_sp) &&
	    walk->fp - walk->sp >= bytecode_slot(walk->is_arm64))
		return leave_interpreted(walk, jvm_site_of_bytecode(walk->jvm, method, 0),
					 caller_sp);
	if (!add_frame(walk, site ? site->location : walk->jvm->unknown))
		return false;
	return returns_to_interpreter(walk) ? leave_frameless(walk) :
					      stop(walk, STACK_NO_UNWIND_INFO);
}

/* Only the register has the present bytecode. If that is within the method, the frame is whole. */
static bool step_interrupted_interpreter(struct walk *walk)
{
	const struct cursor *cursor = walk->cursor;
	uint64_t bytecode =
		cursor->value[walk->is_arm64 ? ARM64_BYTECODE_REGISTER : X86_BYTECODE_REGISTER];
	uint64_t method, caller_sp;

	if (!bytecode || !cursor_read(cursor, walk->fp - METHOD_SLOT, &method) ||
	    !cursor_read(cursor, walk->fp - CALLER_SP_SLOT, &caller_sp) ||
	    bytecode - cursor->base < cursor->size)
		return step_between_methods(walk);

	const struct java_site *site = jvm_site_of_bytecode(walk->jvm, method, bytecode);

	return site && !site->is_native ? leave_interpreted(walk, site, caller_sp) :
					  step_between_methods(walk);
}

static bool step_interpreted(struct walk *walk)
{
	uint64_t slot = walk->fp - bytecode_slot(walk->is_arm64), method, bytecode, caller_sp;

	if (walk->interrupted)
		return step_interrupted_interpreter(walk);
	if (slot < walk->sp)
		return add_frame(walk, walk->jvm->unknown) && stop(walk, STACK_NO_UNWIND_INFO);
	return read_stack(walk, slot, &bytecode) &&
	       read_stack(walk, walk->fp - METHOD_SLOT, &method) &&
	       read_stack(walk, walk->fp - CALLER_SP_SLOT, &caller_sp) &&
	       leave_interpreted(walk, jvm_site_of_bytecode(walk->jvm, method, bytecode),
				 caller_sp);
}

static bool leave_whole_frame(struct walk *walk, const struct java_code *code)
{
	uint64_t word;

	/* On arm64, C2's code pushes its return address before it calls C. */
	if (walk->is_arm64 && !walk->interrupted && !walk->calls_java &&
	    cursor_read(walk->cursor, walk->sp + WORD, &word) && word == walk->pc)
		walk->sp += RECORD_BYTES;
	return leave_by_record(walk, walk->sp + code->frame_bytes - RECORD_BYTES);
}

static bool sets_rbp(const struct java_code *code)
{
	return !memcmp(code->instruction, "\x48\x8b\xec", 3);
}

/* A method pushes rbp and then makes room, or makes room and then stores rbp. */
static bool leave_interrupted_x86(struct walk *walk, const struct java_code *code)
{
	const uint8_t *next = code->instruction;
	uint64_t fp = walk->fp;
	bool is_wide = next[0] == 0x48, pops_rbp = next[0] == 0x5d;
	bool makes_room = is_wide && (next[1] | 2) == 0x83 && next[2] == 0xec;
	bool stores_rbp = is_wide && next[1] == 0x89 && (next[2] == 0x6c || next[2] == 0xac);

	/* Frames are aligned to 16 bytes, so here there is only the return address. */
	if (walk->sp % RECORD_BYTES)
		return leave_frameless(walk);
	if (pops_rbp || (code->in_prologue && (makes_room || sets_rbp(code))))
		return leave_by_record(walk, walk->sp);
	if (!leave_whole_frame(walk, code))
		return false;
	if (code->in_prologue && stores_rbp)
		walk->fp = fp;
	return true;
}

/*
 * In the body, the link register points into the method itself or at nothing of Java's, unless no
 * call has been made yet. Then it equals what the frame has saved. Anything else is an epilogue or
 * a prologue, whose progress is unknown.
 */
static bool leave_interrupted_arm64(struct walk *walk, const struct java_code *code)
{
	uint64_t link = without_signature(walk->cursor->value[walk->cursor->roles.return_address]);
	bool may_be_caller = jvm_has_code(walk->jvm, link) && link - code->blob >= code->blob_bytes;

	if (code->in_prologue)
		return code->before_arm64_frame ? leave_frameless(walk) :
						  stop(walk, STACK_NO_UNWIND_INFO);
	return leave_whole_frame(walk, code) &&
	       (!may_be_caller || without_signature(walk->pc) == link ||
		stop(walk, STACK_NO_UNWIND_INFO));
}

static bool step_stub(struct walk *walk, const struct java_site *site)
{
	/* Only the innermost tells where the time goes. */
	if (walk->interrupted && !add_frame(walk, site->location))
		return false;
	if (!walk->interrupted && site->code.frame_bytes) {
		bool left = leave_whole_frame(walk, &site->code);

		walk->calls_java = false;
		return left;
	}
	if (walk->calls_java)
		return stop(walk, walk->jvm->hotspot.version >= CONTINUATIONS_VERSION ?
					  STACK_SWITCHED :
					  STACK_NO_UNWIND_INFO);
	if (site->code.kind == CODE_DISPATCH && walk->interrupted && walk->is_arm64)
		return leave_frameless(walk);
	if (site->code.kind == CODE_ADAPTER)
		return walk->interrupted && returns_to_interpreter(walk) ?
			       leave_frameless(walk) :
			       stop(walk, STACK_NO_UNWIND_INFO);
	if (walk->interrupted && !walk->is_arm64 && holds_return_address(walk, walk->sp))
		return leave_frameless(walk);
	if (walk->interrupted && !walk->is_arm64 && sets_rbp(&site->code))
		return leave_by_record(walk, walk->sp);
	/* On arm64 a stub without a frame leaves no trace on the stack. */
	if (walk->is_arm64 && walk->interrupted && walk->fp != walk->sp)
		return stop(walk, STACK_NO_UNWIND_INFO);
	return owns_frame_pointer(walk) ? leave_by_record(walk, walk->fp) :
					  stop(walk, STACK_NO_UNWIND_INFO);
}

static bool step_compiled(struct walk *walk, const struct java_site *site)
{
	const struct java_code *code = &site->code;
	bool left;

	/* Each call of a Java method has a scope, so this is not the code that made the call. */
	if (code->kind == CODE_METHOD && walk->calls_java && !code->has_scope)
		return stop_at_unknown_code(walk);
	/* The method has made a call that has not arrived yet, so its frame comes next. */
	if (walk->interrupted && code->kind == CODE_METHOD && code->in_own_stubs &&
	    walk->sp % RECORD_BYTES)
		return leave_frameless(walk);
	if (!add_frame(walk, site->location))
		return false;
	if (!walk->interrupted)
		left = leave_whole_frame(walk, code);
	else if (walk->is_arm64)
		left = leave_interrupted_arm64(walk, code);
	else
		left = leave_interrupted_x86(walk, code);
	walk->calls_java = true;
	return left;
}

/* NULL if it is unknown. A frame that is to be deoptimized gets its own address back. */
static const struct java_site *site_of_frame(struct walk *walk)
{
	const struct java_site *site = jvm_site_of_code(walk->jvm, walk->pc);

	if (!site || site->code.kind != CODE_DEOPTIMIZED)
		return site;

	uint64_t blob = site->code.blob, pc;

	if (!cursor_read(walk->cursor, walk->sp + site->code.original_pc_offset, &pc))
		return NULL;
	walk->pc = pc;
	walk->interrupted = false;
	site = jvm_site_of_code(walk->jvm, pc);
	return site && site->code.blob == blob && site->code.kind == CODE_METHOD ? site : NULL;
}

/* Sets @is_entry if the frame that it has left is the outermost of the JVM's. */
static bool step(struct walk *walk, bool *is_entry)
{
	if (jvm_interprets_at(walk->jvm, walk->pc))
		return step_interpreted(walk);

	const struct java_site *site = site_of_frame(walk);

	if (!site)
		return stop_at_unknown_code(walk);
	switch (site->code.kind) {
	case CODE_INTERPRETER:
		return step_interpreted(walk);
	case CODE_ENTRY:
		*is_entry = true;
		return owns_frame_pointer(walk) || !walk->interrupted ?
			       leave_by_record(walk, walk->fp) :
			       stop(walk, STACK_NO_UNWIND_INFO);
	case CODE_DISPATCH:
	case CODE_ADAPTER:
	case CODE_STUB:
		return step_stub(walk, site);
	default:
		return step_compiled(walk, site);
	}
}

bool java_walk(struct jvm *jvm, struct cursor *cursor, bool copy_is_full, struct unwinding *out)
{
	const struct register_roles *roles = &cursor->roles;
	struct walk walk = { jvm,
			     cursor,
			     out,
			     .is_arm64 = cursor->abi == ABI_ARM64,
			     .copy_is_full = copy_is_full,
			     .pc = cursor->value[roles->ip],
			     .sp = cursor->value[roles->sp],
			     .fp = cursor->value[roles->frame_pointer],
			     .interrupted = !cursor->in_call };

	if (jvm->state != JVM_RUNNING)
		return stop_at_unknown_code(&walk);
	/* Each step reads the copy at a higher address than the last, so the walk ends. */
	for (bool is_entry = false; !is_entry; walk.interrupted = false) {
		/* Only generated code calls generated code, except through an entry. */
		if (!jvm_has_code(jvm, walk.pc))
			return stop(&walk, STACK_NO_UNWIND_INFO);
		if (!step(&walk, &is_entry))
			return false;
		walk.pc = without_signature(walk.pc);
	}
	cursor->value[roles->ip] = cursor->value[roles->return_address] = walk.pc;
	cursor->value[roles->sp] = walk.sp;
	cursor->value[roles->frame_pointer] = walk.fp;
	cursor->in_call = true;
	return true;
}

void java_read_ahead(struct jvm *jvm, const struct cursor *cursor)
{
	uint64_t pc, method, bytecode, caller_sp;

	for (uint64_t record = ROUND_UP(cursor->base, WORD);
	     cursor_read(cursor, record + WORD, &pc); record += WORD) {
		pc = without_signature(pc);
		if (!jvm_has_code(jvm, pc))
			continue;
		if (!jvm_interprets_at(jvm, pc))
			jvm_site_of_code(jvm, pc);
		if (cursor_read(cursor, record - CALLER_SP_SLOT, &caller_sp) &&
		    caller_sp - cursor->base < cursor->size &&
		    cursor_read(cursor, record - METHOD_SLOT, &method) &&
		    cursor_read(cursor, record - bytecode_slot(cursor->abi == ABI_ARM64),
				&bytecode))
			jvm_site_of_bytecode(jvm, method, bytecode);
	}
}
