/* The instructions of a function after which control does not simply go on. */
#pragma once

#include <ttop/arch/disassemble.h>

enum branch_kind {
	BRANCH_RETURN,
	BRANCH_JUMP,
	BRANCH_CONDITIONAL,
	BRANCH_INDIRECT, /* the target is the table of addresses that it indexes, or 0 */
};

struct branch {
	enum branch_kind kind;
	uint64_t address, target;
};

struct branches {
	VECTOR_FIELDS(struct branch);
};

/*
 * Adds the branches of x86-64 or arm64 code that begins at the window's ip, except calls and the
 * jumps of a position-independent switch. False if the code cannot be decoded with certainty.
 */
bool branches_find(const struct code_window *code, struct branches *out);
/* Whether @offset is known to lie inside an instruction of the same kind of window. */
bool offset_splits_instruction(const struct code_window *code, size_t offset);

#define INSTRUCTION_MAX 15

/* Whether the kernel declines to probe the instruction. It says so only if the code is mapped. */
bool uprobe_is_declined(enum abi abi, const uint8_t code[INSTRUCTION_MAX]);
/*
 * The length of an AVX instruction that Linux 6.12 and older take for a jump, a call or a nop, and
 * so skip when it is probed; 0 for any other instruction.
 */
size_t uprobe_misread_length(enum abi abi, const uint8_t code[INSTRUCTION_MAX]);

enum stack_load {
	STACK_LOAD_NONE,
	STACK_LOAD_LOCAL, /* from a register or the frame, as alloca() does too */
	STACK_LOAD_FOREIGN,
};

/* Whether these 4 bytes, if they begin an instruction, give the stack pointer a new value. */
enum stack_load stack_load_at(enum abi abi, const uint8_t *code);
