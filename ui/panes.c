/* The panes of src/sources/sources.def. */
#include "pane_private.h"

#define SOURCE(name, id, class, subcommand, command, pane, key, title) \
	extern const struct pane_class pane;
#include "src/sources/sources.def"
#undef SOURCE

const struct pane_entry pane_entries[] = {
#define SOURCE(name, id, class, subcommand, command, pane, key, title) { &(pane), id, key, title },
#include "src/sources/sources.def"
#undef SOURCE
	{ NULL },
};
