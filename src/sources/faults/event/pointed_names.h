/*
 * The code at a fault's instruction, and the symbols that its registers and stack point at. Faults
 * in a row mostly have the same, so they share one of these. For use in capture.
 */
#pragma once

#include <ttop/callchain/stack.h>
#include <ttop/engine/source.h>

/* It begins with a struct shared. */
struct pointed_names;

/* Makes @last, which is NULL or a reference, one with these locations. @code may be NULL. */
void pointed_names_update(struct pointed_names **last, const struct location *code,
			  const struct frame *pointers, size_t count);
bool pointed_names_are_ready(const struct pointed_names *names);
/* Sets a fault's slots from what has been named so far. The strings last as long as @names. */
void pointed_names_fill(struct pointed_names *names, struct source *source, struct value *values);

/* NULL if @location is, or has no name yet. */
const char *symbol_if_named(const struct location *location);
