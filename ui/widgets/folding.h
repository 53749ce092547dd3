/* Whether callchains on the screen leave out the machine code of Python and of the JVM. */
#pragma once

#include <ttop/callchain/stack.h>

bool runtime_is_folded(void);
void runtime_toggle_folding(void);
/* As stack_next_line(), but over the lines that a list of frames shows. */
bool next_listed_line(const struct stack *stack, struct stack_line *line);
