#include "charset.h"

#include <curses.h>
#include <langinfo.h>
#include <string.h>

bool charset_has_utf8(void)
{
	const char *terminal = termname();

	return !strcmp(nl_langinfo(CODESET), "UTF-8") && !(terminal && !strncmp(terminal, "vt", 2));
}

/* The fonts of the Linux console lack most of these glyphs. */
bool charset_has_glyphs(void)
{
	const char *terminal = termname();

	return charset_has_utf8() && !(terminal && !strncmp(terminal, "linux", strlen("linux")));
}
