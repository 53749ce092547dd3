/* Takes from a new parser all that it does not need. */
#pragma once

#include <ttop/base/macros.h>

#define PARSER_MEMORY_MAX (4096 * MIB)

/* Returns 0, or an errno; then the process must not go on. */
int confine_self(void);
/* Only in a fuzz target, which must see the parser's code run. */
bool confine_is_waived(void);
/* Ends ttop with an internal error, unless this process has been confined. */
void confine_require(void);
