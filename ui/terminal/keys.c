#include "keys.h"

#include <stdio.h>
#include <stdlib.h>

static const char spaced_pane_keys[] =
#define SOURCE(name, id, class, subcommand, command, pane, key, title) " " key
#include "src/sources/sources.def"
#undef SOURCE
	" 0";
#define PANE_KEYS (spaced_pane_keys + 1)

const struct action_info action_table[] = {
#define SECTION(title) { .help = (title) },
#define ACTION(name, keys, label, help) { (keys), (label), (help), ACTION_##name },
#include "ui/actions.def"
	{ NULL },
};

static const struct {
	const char *name;
	int key;
} names[] = {
	{ "Tab", PRESS_TAB },
	{ "Enter", PRESS_ENTER },
	{ "Esc", PRESS_ESCAPE },
	{ "Space", ' ' },
	{ "Up", PRESS_UP },
	{ "Down", PRESS_DOWN },
	{ "Left", PRESS_LEFT },
	{ "Right", PRESS_RIGHT },
	{ "PgUp", PRESS_PAGE_UP },
	{ "PgDn", PRESS_PAGE_DOWN },
	{ "Home", PRESS_HOME },
	{ "End", PRESS_END },
	{ "Del", PRESS_DELETE },
	{ "Backspace", PRESS_BACKSPACE },
	{ "Shift-Tab", PRESS_SHIFT_TAB },
};

int key_named(const char *name, size_t length)
{
	if (length == 1)
		return (unsigned char)name[0];
	if (length == strlen("Ctrl-X") && !strncmp(name, "Ctrl-", length - 1))
		return CONTROL(name[length - 1]);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strlen(names[i].name) == length && !strncmp(name, names[i].name, length))
			return names[i].key;
	return name[0] == 'F' ? PRESS_F0 + (int)strtol(name + 1, NULL, 10) : 0;
}

enum action action_of_key(int key)
{
	for (const struct action_info *info = action_table; info->help; info++) {
		for (const char *name = info->keys; name && *name; name += *name == ' ') {
			size_t length = strcspn(name, " ");

			if (key_named(name, length) == key)
				return info->action;
			name += length;
		}
	}
	return ACTION_NONE;
}

static bool has_hint(const struct hints *hints, const char *keys)
{
	size_t length = strcspn(keys, " ");

	for (size_t i = 0; i < hints->count; i++)
		if (strlen(hints->items[i].key) == length &&
		    !strncmp(hints->items[i].key, keys, length))
			return true;
	return false;
}

void hints_add_key(struct hints *hints, const char *key, const char *label)
{
	struct hint *hint = &hints->items[MIN(hints->count, MAX_HINTS - 1)];

	snprintf(hint->key, sizeof(hint->key), "%.*s", (int)strcspn(key, " "), key);
	hint->label = label;
	hints->count = hint - hints->items + 1;
}

void hints_add(struct hints *hints, enum action action, const char *label)
{
	for (const struct action_info *info = action_table; info->help; info++)
		if (info->action == action && !has_hint(hints, info->keys))
			hints_add_key(hints, info->keys, label ? label : info->label);
}
