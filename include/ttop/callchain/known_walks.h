/*
 * Recognizes a stack that has been unwound before. A walk by plain rules is a function of the
 * mappings and of the few registers and words that it has read, so where all of those are the same,
 * its result is. Both run in capture, and always with the same limit on frames.
 */
#pragma once

#include <ttop/callchain/stack.h>

/* NULL if it has to be unwound. The result is valid until symbols_collect(). */
const struct stack *known_walks_find(struct symbols *symbols, const struct address_space *space,
				     const struct user_stack *user);
/* Tells that unwinding @user alone has just given @stack. */
void known_walks_note(struct symbols *symbols, const struct address_space *space,
		      const struct user_stack *user, const struct stack *stack);
