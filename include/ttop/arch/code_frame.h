/* The frame of x86-64 code that has no unwind table, from its instructions. It takes capstone. */
#pragma once

#include <ttop/base/macros.h>

enum code_frame_kind {
	CODE_FRAME_UNKNOWN,
	CODE_FRAME_BY_EPILOGUE, /* what the code does on its way to a return */
	CODE_FRAME_BY_PROLOGUE, /* less certain, for a function that never returns */
	CODE_FRAME_THREAD_START,
	CODE_FRAME_SIGNAL_RETURN,
};

/* Places are offsets from the stack pointer. */
struct code_frame {
	uint8_t kind;
	bool saves_frame_pointer;
	int32_t return_address, frame_pointer;
};

/* Returns how many bytes it got. */
typedef size_t code_reader(void *context, uint64_t address, void *out, size_t size);

/* With @in_call, @ip is a return address. Code that keeps a frame pointer is left unknown. */
struct code_frame code_frame_at(code_reader *read, void *context, uint64_t ip, bool in_call);
