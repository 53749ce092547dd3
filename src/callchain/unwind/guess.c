/* Steps through code that no unwind table covers. Each guess is checked as far as it can be. */
#include "cursor.h"
#include <fnmatch.h>

/* A frame pointer further than this above the copy is no frame pointer. */
#define FRAME_SIZE_MAX MIB
#define I386_CODE_SEGMENT 0x23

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

/* bl, blr, or a blr that authenticates its target. */
static bool is_arm64_call(const uint8_t *end)
{
	uint32_t word;

	memcpy(&word, end - sizeof(word), sizeof(word));
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

struct code_source {
	struct symbols *symbols;
	struct object *object;
	uint64_t bias;
};

/* False unless @mapping, which may be NULL, holds the code of a file. */
static bool find_code(const struct cursor *cursor, const struct mapping *mapping,
		      struct code_source *source)
{
	source->symbols = cursor->symbols;
	source->object = object_of_mapping(cursor->symbols, cursor->space, mapping);
	return source->object && mapping_bias(mapping, source->object, &source->bias);
}

static size_t read_code(void *context, uint64_t address, void *out, size_t size)
{
	const struct code_source *source = context;
	struct image image = source->object->image;

	if (!object_begin_reading(source->symbols, source->object, &image.fd) || image.fd < 0)
		return 0;
	size = image_read(&image, address - source->bias, out, size);
	mapped_file_end(source->object->file);
	return size;
}

static bool follows_call(const struct cursor *cursor, uint64_t address)
{
	struct code_source source;
	uint8_t code[7];

	return find_code(cursor, code_before(cursor, address), &source) &&
	       read_code(&source, without_signature(address) - sizeof(code), code, sizeof(code)) ==
		       sizeof(code) &&
	       (cursor->abi == ABI_ARM64 ? is_arm64_call : ends_in_call)(code + sizeof(code));
}

static bool is_i386_vdso(const struct cursor *cursor, const struct mapping *mapping)
{
	return cursor->abi == ABI_I386 && mapping && !strcmp(mapping->path->text, "[vdso]");
}

static const struct site *site_of_return(const struct cursor *cursor, uint64_t address)
{
	/* It stands in while a file is being read; the unwinder then starts again. */
	static const struct site unknown = { .rule.kind = RULE_UNKNOWN };

	return site_in_space(cursor->symbols, cursor->space, without_signature(address), true) ?:
		       &unknown;
}

/*
 * After a call of its own, a function's link register points into that function. So it names the
 * caller if it points into other code; and there is no frame unless a record repeats it.
 */
static bool link_register_is_caller(const struct cursor *cursor, const struct mapping *mapping)
{
	const struct register_roles *roles = &cursor->roles;
	uint64_t link = without_signature(cursor->value[roles->return_address]), saved;
	const struct mapping *caller = code_before(cursor, link);

	if (!caller || !mapping)
		return caller;
	if (caller == mapping && site_of_return(cursor, link)->rule.kind == RULE_UNKNOWN)
		return false;
	return !cursor_read(cursor, cursor->value[roles->frame_pointer] + roles->word_size,
			    &saved) ||
	       without_signature(saved) != link;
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
		return link_register_is_caller(cursor, mapping);

	bool in_vdso = is_i386_vdso(cursor, mapping);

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

static const struct saved_register *save_of(const struct site *site, uint8_t target)
{
	for (size_t i = 0; i < site->rule.save_count; i++)
		if (site->saves[i].target == target)
			return &site->saves[i];
	return NULL;
}

/*
 * An arm64 frame record may lie anywhere in its frame, so @sp, which is just above one, is only the
 * least that the caller's stack pointer can be. If the caller's rule needs the true one, it follows
 * from the caller's own record at @frame. Without a record, @sp must lead to a return address.
 */
static bool settle_stack_pointer(const struct cursor *cursor, const struct site *caller,
				 uint64_t frame, uint64_t *sp)
{
	const struct register_roles *roles = &cursor->roles;
	const struct saved_register *record = save_of(caller, roles->frame_pointer);
	const struct saved_register *link = save_of(caller, roles->return_address);
	uint64_t address;

	if (caller->rule.kind != RULE_PLAIN || caller->rule.cfa_register != roles->sp || !link)
		return true;
	if (record && record->offset + roles->word_size == link->offset) {
		uint64_t settled = frame - record->offset - caller->rule.cfa_offset;

		if (settled - *sp < FRAME_SIZE_MAX) {
			*sp = settled;
			return true;
		}
	}
	return !cursor_read(cursor, *sp + caller->rule.cfa_offset + link->offset, &address) ||
	       follows_call(cursor, address);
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

	uint64_t sp = frame + 2 * (uint64_t)roles->word_size;

	if (!code_before(cursor, address) ||
	    (cursor->abi == ABI_ARM64 &&
	     !settle_stack_pointer(cursor, site_of_return(cursor, address), outer, &sp)))
		return STEP_FAILED;
	value[roles->frame_pointer] = outer;
	value[roles->return_address] = address;
	value[roles->sp] = sp;
	return STEP_DONE;
}

/* Reads the words from @first on into the registers that have these DWARF @numbers; -1 is none. */
static bool restore_registers(struct cursor *cursor, uint64_t first, const int8_t *numbers,
			      size_t count)
{
	uint64_t last, size = cursor->roles.word_size;

	if (!cursor_read(cursor, first + (count - 1) * size, &last))
		return false;
	for (size_t i = 0; i < count; i++)
		if (numbers[i] >= 0)
			cursor_read(cursor, first + i * size,
				    &cursor->value[register_from_dwarf(cursor->abi, numbers[i])]);
	cursor->left_signal_frame = true;
	return true;
}

/* A 32-bit handler returns into the vDSO, whose image is lost if the process ended early. */
static bool step_i386_signal(struct cursor *cursor)
{
	/* struct sigcontext from its fifth word on; the code segment follows. */
	static const int8_t saved[] = { 7, 6, 5, 4, 3, 2, 1, 0, -1, -1, 8 };
	uint64_t sp = cursor->value[cursor->roles.sp], info, segment;
	/* With SA_SIGINFO, two pointers, the siginfo and a ucontext's head come before it. */
	bool has_info = cursor_read(cursor, sp + 4, &info) && info == sp + 12;
	uint64_t first = sp + (has_info ? 12 + 128 + 20 : 4) + 16;

	return cursor_read(cursor, first + 4 * ARRAY_SIZE(saved), &segment) &&
	       (uint16_t)segment == I386_CODE_SEGMENT &&
	       restore_registers(cursor, first, saved, ARRAY_SIZE(saved));
}

static bool step_x86_64_signal(struct cursor *cursor)
{
	/* struct sigcontext, which follows the five words of a ucontext's head. */
	static const int8_t saved[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };

	return restore_registers(cursor, cursor->value[cursor->roles.sp] + 5 * sizeof(uint64_t),
				 saved, ARRAY_SIZE(saved));
}

static struct code_frame frame_by_code(const struct cursor *cursor, uint64_t ip, bool in_call)
{
	struct site *site =
		(struct site *)site_in_space(cursor->symbols, cursor->space, ip, in_call);
	struct code_source source;

	if (!site || cursor->abi != ABI_X86_64)
		return (struct code_frame){ CODE_FRAME_UNKNOWN };
	if (!site->code.has_frame && find_code(cursor, code_before(cursor, ip + !in_call), &source))
		site->code.frame = code_frame_at(read_code, &source, ip, in_call);
	site->code.has_frame = !cursor->symbols->awaited;
	return site->code.frame;
}

/* As follows_call(), but it reads the file only once. A signal handler returns too. */
static bool can_return_to(const struct cursor *cursor, uint64_t address)
{
	struct site *site = code_before(cursor, address) ?
				    (struct site *)site_in_space(cursor->symbols, cursor->space,
								 address, true) :
				    NULL;

	if (site && !site->code.follows_call)
		site->code.follows_call = follows_call(cursor, address);
	return site && (site->code.follows_call ||
			frame_by_code(cursor, address, true).kind == CODE_FRAME_SIGNAL_RETURN);
}

static bool step_by_code(struct cursor *cursor, const struct code_frame *frame)
{
	const struct register_roles *roles = &cursor->roles;
	uint64_t *value = cursor->value, sp = value[roles->sp], address = 0;

	if (frame->kind == CODE_FRAME_SIGNAL_RETURN)
		return step_x86_64_signal(cursor);
	/* A return address of 0 ends the chain as complete. */
	if (frame->kind != CODE_FRAME_THREAD_START &&
	    (!cursor_read(cursor, sp + frame->return_address, &address) ||
	     !can_return_to(cursor, address)))
		return false;
	if (frame->saves_frame_pointer)
		cursor_read(cursor, sp + frame->frame_pointer, &value[roles->frame_pointer]);
	value[roles->ip] = address;
	value[roles->sp] = sp + frame->return_address + roles->word_size;
	return true;
}

enum step guess_step(struct cursor *cursor, const struct mapping *mapping, bool copy_is_full)
{
	const struct object *object = object_of_mapping(cursor->symbols, cursor->space, mapping);
	bool generated = object && object->kind == OBJECT_JIT;

	/* Its frames have no one layout. */
	if (cursor->abi == ABI_ARM32)
		return STEP_FAILED;
	/* Java 11's archive of classes has stubs, whose frame pointer would skip Java's frames. */
	if (mapping && !fnmatch("*.jsa", mapping->path->text, 0))
		return STEP_FAILED;

	struct code_frame frame = { CODE_FRAME_UNKNOWN };

	if (object && !generated)
		frame = frame_by_code(cursor, cursor->value[cursor->roles.ip], cursor->in_call);
	if (frame.kind && frame.kind != CODE_FRAME_BY_PROLOGUE && step_by_code(cursor, &frame))
		return STEP_DONE;
	if (cursor->in_call ? is_i386_vdso(cursor, mapping) && step_i386_signal(cursor) :
			      !generated && step_frameless(cursor, mapping))
		return STEP_DONE;

	enum step step = mapping ? step_frame_pointer(cursor, copy_is_full) : STEP_FAILED;

	if (step != STEP_DONE && frame.kind == CODE_FRAME_BY_PROLOGUE &&
	    step_by_code(cursor, &frame))
		return STEP_DONE;
	return step;
}
