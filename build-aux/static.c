/* What the static build needs on a machine with nothing installed. The linker's --wrap calls it. */
#include <nss.h>
#include <stdio.h>
#include <string.h>

#define DIRECTORIES "/etc/terminfo:/lib/terminfo:/usr/share/terminfo:"

struct screen;

struct screen *__real_newterm(const char *name, FILE *output, FILE *input);
struct screen *__wrap_newterm(const char *name, FILE *output, FILE *input);
char *__real_getenv(const char *name);
char *__wrap_getenv(const char *name);
int __real_main(int argc, char **argv);
int __wrap_main(int argc, char **argv);

/* ncurses takes one whole description in place of a directory. */
static const struct {
	const char *name, *search_path;
} terminals[] = {
#include "terminals.h"
};

static _Thread_local const char *search_path;

struct screen *__wrap_newterm(const char *name, FILE *output, FILE *input)
{
	struct screen *screen;

	for (size_t i = 0; name && i < sizeof(terminals) / sizeof(terminals[0]); i++)
		if (!strcmp(terminals[i].name, name))
			search_path = terminals[i].search_path;
	screen = __real_newterm(name, output, input);
	search_path = NULL;
	return screen;
}

/* The real environment is left alone, since the traced command inherits it. */
char *__wrap_getenv(const char *name)
{
	char *value = __real_getenv(name);

	return value || strcmp(name, "TERMINFO_DIRS") ? value : (char *)search_path;
}

/* Other name services are shared objects, which would have to match this C library. */
int __wrap_main(int argc, char **argv)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
	return __real_main(argc, argv);
}
