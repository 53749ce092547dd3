/* The panes of src/sources/sources.def, and that of the findings. */
#include "columns.h"
#include "pane_private.h"
#include "panes/findings/findings_pane.h"
#include "ui.h"

#define SOURCE(name, id, class, subcommand, command, pane, key, title) \
	extern const struct pane_class pane;
#include "src/sources/sources.def"
#undef SOURCE

const struct pane_entry pane_entries[] = {
#define SOURCE(name, id, class, subcommand, command, pane, key, title) { &(pane), id, key, title },
#include "src/sources/sources.def"
#undef SOURCE
	{ &findings_pane, SOURCE_SYSCALLS, FINDINGS_KEY, "Findings" },
	{ NULL },
};

void ui_list_default_keys(enum source_id source, const char *keys[MAX_GROUP_KEYS])
{
	for (const struct pane_entry *entry = pane_entries; entry->class; entry++)
		if (entry->source == source && entry->class != &findings_pane)
			grouping_list_keys(pane_groupings(entry->class), keys);
}
