/* Callchains from registers and a copy of the stack, without frame pointers. */
#pragma once

#include <ttop/arch/registers.h>
#include <ttop/callchain/unwinding.h>

struct address_space;
struct symbols;

/* An open call that will return to a probe's trampoline, as it was on entry. */
struct diverted_return {
	uint64_t sp, address;
};

/* The stack of the code that a handler on sigaltstack has interrupted, from @sp upward. */
struct interrupted_stack {
	uint64_t sp; /* 0 for none */
	const void *bytes;
	size_t size;
	bool full;
};

struct user_stack {
	struct registers registers;
	const void *bytes; /* from the stack pointer upward */
	size_t size;
	bool full; /* the copy stopped at its size limit */
	/* For arm64, where only unwinding finds the place of a return address. Oldest first. */
	const struct diverted_return *diverted;
	size_t diverted_count;
	struct interrupted_stack interrupted;
};

/*
 * In capture. The frames' locations are valid until symbols_collect(). False if a file has to be
 * read first: another thread then does so, and calls on_loaded when it is time to try again.
 */
bool unwind_try(struct symbols *symbols, const struct address_space *space,
		const struct user_stack *stack, struct unwinding *out);
/* The same, but it waits for that thread. */
void unwind_user(struct symbols *symbols, const struct address_space *space,
		 const struct user_stack *stack, struct unwinding *out);
