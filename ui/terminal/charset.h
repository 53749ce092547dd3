/* Which characters the terminal can show. */
#pragma once

#include <stdbool.h>

bool charset_has_utf8(void);
/* Whether lines, blocks and arrows can be drawn. */
bool charset_has_glyphs(void);
