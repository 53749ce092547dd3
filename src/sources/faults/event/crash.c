#include "crash.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/mman.h>

#define MESSAGE_LINES 4
/* Pushes, the red zone and stack probes reach this far below the stack pointer. */
#define BELOW_STACK_POINTER (64 * KIB)
/* The largest frame that is taken to have jumped off a thread's stack, and off the main one. */
#define THREAD_FRAME_MAX MIB
#define MAIN_FRAME_MAX (1024 * MIB)

void crash_message(const struct fault *fault, struct buffer *out)
{
	size_t start, lines = 0;

	if (!fault->details)
		return;
	error_output_read(&fault->details->output, fault->details->stale_output, out);
	while (out->length && out->data[out->length - 1] == '\n')
		out->length--;
	for (start = out->length; start; start--)
		if (out->data[start - 1] == '\n' && ++lines == MESSAGE_LINES)
			break;
	while (start < out->length && out->data[start] == '\n')
		start++;
	out->length -= start;
	if (start)
		memmove(out->data, out->data + start, out->length);
}

static bool is_writable(const struct mapping *mapping)
{
	return mapping && mapping->protection & PROT_WRITE;
}

/*
 * The access belongs to the innermost frame, and lies off the low end of a stack. One beyond the
 * stack's other end, or through a stack pointer that is garbage, is no overflow.
 */
static bool overflows_stack(const struct fault *fault, const struct address_space *space)
{
	uint64_t sp = registers_sp(&fault->user.registers), address = fault->address;
	const struct mapping *stack = address_space_next(space, address);

	if (!fault->has_address || !fault->has_state || fault->access == ACCESS_EXECUTE ||
	    (address < sp ? sp - address > BELOW_STACK_POINTER :
			    is_writable(address_space_find(space, sp))))
		return false;
	while (stack && stack->protection == PROT_NONE)
		stack = address_space_next(space, stack->end);
	if (!is_writable(stack) || sp >= stack->end || stack->start <= address)
		return false;
	return stack->start - MIN(sp, address) <=
	       (strcmp(stack->path->text, "[stack]") ? THREAD_FRAME_MAX : MAIN_FRAME_MAX);
}

/* By the words with which the C and C++ libraries and Rust announce an abort. */
static const char *abort_cause(const char *message)
{
	static const struct {
		const char *pattern, *cause;
		bool is_last_line;
	} known[] = {
		{ "*: Assertion ?* failed.", "failed assertion", true },
		{ "Assertion failed: *", "failed assertion", true },
		{ "\\*\\*\\* stack smashing detected*", "stack buffer overrun", true },
		{ "\\*\\*\\* buffer overflow detected*", "buffer overflow", true },
		{ "*alloc(): *", "heap error", true },
		{ "malloc_*(): *", "heap error", true },
		{ "free(): *", "heap error", true },
		{ "m*_chunk(): *", "heap error", true },
		{ "*tcache*(): *", "heap error", true },
		{ "double free or corruption *", "heap error", true },
		{ "corrupted double-linked list*", "heap error", true },
		{ "corrupted size vs. prev_size*", "heap error", true },
		{ "fatal runtime error: stack overflow*", "stack overflow", true },
		{ "*thread * panicked at *", "panic" },
		{ "*terminate called after throwing *", "uncaught exception" },
		{ "*terminating * uncaught exception*", "uncaught exception" },
	};
	const char *newline = strrchr(message, '\n'), *last_line = newline ? newline + 1 : message;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!fnmatch(known[i].pattern, known[i].is_last_line ? last_line : message, 0))
			return known[i].cause;
	return "abort";
}

static const char *arithmetic_cause(int code)
{
	switch (code) {
	case FPE_INTDIV:
		return "integer division by zero, or its overflow";
	case FPE_INTOVF:
		return "integer overflow";
	case FPE_FLTDIV:
		return "floating-point division by zero";
	case FPE_FLTOVF:
		return "floating-point overflow";
	case FPE_FLTUND:
		return "floating-point underflow";
	case FPE_FLTRES:
		return "inexact floating-point result";
	default:
		return "invalid floating-point operation";
	}
}

const char *crash_cause(const struct fault *fault, const struct address_space *space,
			const char *message)
{
	int signal = fault->signal, code = fault->signal_code;

	if (code == SI_TKILL)
		return signal == SIGABRT ? abort_cause(message) : "sent with raise() or tgkill()";
	if (code <= 0)
		return "sent with kill()";
	if (signal == SIGFPE)
		return arithmetic_cause(code);
	if (signal == SIGILL)
		return "trap or illegal instruction";
	if (signal == SIGTRAP)
		return "trap or breakpoint";
	if (code == SI_KERNEL)
		return "general protection fault";
	if (signal == SIGBUS && code == BUS_ADRERR)
		return "no page behind the mapping";
	if (signal == SIGBUS)
		return code == BUS_ADRALN ? "misaligned address" : "hardware error";
	if (overflows_stack(fault, space))
		return "stack overflow";
	return code == SEGV_MAPERR ? "address not mapped" : "access not permitted";
}
