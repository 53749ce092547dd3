/* What can be offered for a part of a definition. */
#pragma once

#include <ttop/base/vector.h>

struct probe_choice {
	char *text;
	char *detail;	 /* a type, a module, a line of source; may be NULL */
	const char *sub; /* "->" or "." if it has members, else NULL */
	char type[8];	 /* of an event's field, as an eprobe fetches it */
	bool is_text;	 /* best fetched as a string */
	bool is_absent;	 /* optimised away, or a line without code */
	char *fields;	 /* of a marker or an event: "arg1:s32 arg2:u64"; may be NULL */
};

struct probe_choices {
	VECTOR_FIELDS(struct probe_choice);
};

/* Copies the strings. The result is valid until the next one is added. */
struct probe_choice *probe_choices_add(struct probe_choices *choices, const char *text,
				       const char *detail);
void probe_choices_free(struct probe_choices *choices);
