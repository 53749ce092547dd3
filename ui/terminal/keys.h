/* Keys, and the actions that they stand for. */
#pragma once

#include <ttop/base/buffer.h>

#define CONTROL(letter) ((letter)&0x1f)

/* A key is a Unicode code point, or one of these. */
enum {
	PRESS_TAB = '\t',
	PRESS_ENTER = '\r',
	PRESS_ESCAPE = 0x1b,
	PRESS_BACKSPACE = 0x7f,
	PRESS_UP = 0x200000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_DELETE,
	PRESS_SHIFT_TAB,
	PRESS_WORD_LEFT,
	PRESS_WORD_RIGHT,
	PRESS_DELETE_WORD,
	PRESS_BACKSPACE_WORD,
	PRESS_OTHER, /* a key that means nothing here */
	PRESS_F0,    /* plus the number */
};

enum action {
	ACTION_NONE,
#define SECTION(title)
#define ACTION(name, keys, label, help) ACTION_##name,
#include "ui/actions.def"
#undef SECTION
#undef ACTION
};

struct action_info {
	const char *keys, *label, *help; /* a section's title has only the help */
	enum action action;
};

/* In the order of the help; the last has no help. */
extern const struct action_info action_table[];

enum action action_of_key(int key);
/* The key called @name in the table, such as "Enter" or "Ctrl-L"; 0 if there is none. */
int key_named(const char *name, size_t length);

#define MAX_HINTS 20

/* The key bar. Hints that do not fit are dropped from the end, but the last one stays. */
struct hints {
	struct hint {
		char key[12];
		const char *label;
	} items[MAX_HINTS];
	size_t count;
};

/* With the action's own label if @label is NULL. */
void hints_add(struct hints *hints, enum action action, const char *label);
/* For a dialog's own keys. */
void hints_add_key(struct hints *hints, const char *key, const char *label);
