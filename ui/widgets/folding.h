/* Whether callchains on the screen leave out recursion, and Python's and the JVM's machine code. */
#pragma once

#include <ttop/callchain/recursion.h>

bool runtime_is_folded(void);
void runtime_toggle_folding(void);
/* As stack_next_line(), but over the lines that a list of frames shows. */
bool next_listed_line(const struct stack *stack, struct stack_line *line);
/* The recursion that is folded between @line and the next listed one. */
struct recursion listed_recursion(const struct stack *stack, const struct stack_line *line);
