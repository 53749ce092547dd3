/* What the registers held in each frame of machine code. */
#pragma once

#include <ttop/callchain/unwind.h>

struct frame_registers {
	uint64_t value[REGISTERS_MAX];
	uint64_t known;	   /* a bit for each value */
	uint64_t restored; /* the same for those of the caller that this frame has saved */
	uint64_t ip;
	uint64_t cfa; /* the caller's stack pointer; 0 if unknown */
	bool in_call, is_guessed;
};

/* As unwind_user(), up to a JVM's first frame. Returns how many of @max frames it has filled. */
size_t unwind_registers(struct symbols *symbols, const struct address_space *space,
			const struct user_stack *stack, struct frame_registers *out, size_t max);
