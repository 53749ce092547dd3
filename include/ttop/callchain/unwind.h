/* Callchains from registers and a copy of the stack, without frame pointers. */
#pragma once

#include <ttop/callchain/unwinding.h>

struct address_space;
struct symbols;

/*
 * In capture. The frames' locations are valid until symbols_collect(). False if a file has to be
 * read first: another thread then does so, and calls on_loaded when it is time to try again.
 */
bool unwind_try(struct symbols *symbols, const struct address_space *space,
		const struct user_stack *stack, struct unwinding *out);
/* The same, but it waits for that thread. */
void unwind_user(struct symbols *symbols, const struct address_space *space,
		 const struct user_stack *stack, struct unwinding *out);
