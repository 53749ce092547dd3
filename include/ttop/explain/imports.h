/* Tells the files that Python only tries, while it starts or imports, from those it misses. */
#pragma once

#include <ttop/callchain/stack.h>

/*
 * For a call that has not found @path: whether the search goes on to something that serves as well.
 * A missing directory of the module path does not count, since it may be why an import fails.
 */
bool import_search_is_routine(const struct stack *stack, const char *path);
