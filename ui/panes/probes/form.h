/* The editor's input fields, and their conversion to and from a definition. */
#pragma once

#include <ttop/sources/probes.h>

#include "ui/widgets/line_edit.h"

/* The first six are in the order of enum probe_kind. */
enum form_kind {
	FORM_KPROBE,
	FORM_KRETPROBE,
	FORM_UPROBE,
	FORM_URETPROBE,
	FORM_EPROBE,
	FORM_SYNTHETIC,
	FORM_TRACEPOINT,
	FORM_TEXT,
	FORM_KIND_COUNT,
};

enum input {
	INPUT_KIND,
	INPUT_BINARY,
	INPUT_FUNCTION,
	INPUT_ARGUMENTS,
	INPUT_EVENT,
	INPUT_FIELDS,
	INPUT_START,
	INPUT_END,
	INPUT_START_KEY,
	INPUT_END_KEY,
	INPUT_CARRIED,
	INPUT_TEXT,
	INPUT_FILTER,
	INPUT_NAME,
	INPUT_COUNT,
};

enum input_manner {
	TAKES_TEXT,
	TAKES_ONE,  /* of a list; Enter goes on to the next input */
	TAKES_MANY, /* words, each of a list */
};

struct input_info {
	const char *label, *help;
	enum input_manner manner;
};

extern const struct input_info input_infos[INPUT_COUNT];

struct form {
	enum form_kind kind;
	struct line_edit inputs[INPUT_COUNT];
};

const char *form_kind_name(enum form_kind kind);
/* The kind's inputs in order, up to an INPUT_COUNT. */
const enum input *form_inputs(enum form_kind kind);
/* Fills an empty form from a definition. */
void form_fill(struct form *form, const char *definition);
void form_free(struct form *form);

/* The definition for these texts; without @whole, only its place. False if it is unfinished. */
bool form_compose(struct buffer *out, enum form_kind kind, const char *const texts[INPUT_COUNT],
		  bool whole);
