/* What the static build needs on a machine with nothing installed. The linker's --wrap calls it. */
#include <nss.h>
#include <string.h>

#include "terminals.h"

char *__real_getenv(const char *name);
char *__wrap_getenv(const char *name);
int __real_main(int argc, char **argv);
int __wrap_main(int argc, char **argv);

/*
 * ncurses takes a whole description in place of a directory. The real environment is left alone,
 * since the traced command inherits it.
 */
char *__wrap_getenv(const char *name)
{
	char *value = __real_getenv(name);

	if (value || strcmp(name, "TERMINFO_DIRS"))
		return value;
	return (char *)"/etc/terminfo:/lib/terminfo:/usr/share/terminfo" BUILT_IN_TERMINALS;
}

/* Other name services are shared objects, which would have to match this C library. */
int __wrap_main(int argc, char **argv)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
	return __real_main(argc, argv);
}
