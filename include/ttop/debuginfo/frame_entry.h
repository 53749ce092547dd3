/* What a parser tells of a frame's variables. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/debuginfo/location_expression.h>

enum value_form {
	FORM_OTHER,
	FORM_SIGNED,
	FORM_UNSIGNED,
	FORM_BOOL,
	FORM_CHAR,
	FORM_FLOAT,
	FORM_POINTER,
	FORM_TEXT_POINTER,
	FORM_TEXT_ARRAY,
	FORM_COMPOUND,
};

enum frame_entry_kind {
	ENTRY_FUNCTION, /* the first: the real function, and where its frame base is */
	ENTRY_ARGUMENT,
	ENTRY_LOCAL,
	ENTRY_MEMBER,	  /* of the latest variable, at the byte @number; an element has no name */
	ENTRY_MORE,	  /* that variable has further members */
	ENTRY_ENUMERATOR, /* the name of the value @number of the latest variable or member */
	ENTRY_CALL_VALUE, /* what the call here passes to the function @name in register @number */
};

/* It holds no pointers. Longer names are cut. */
struct frame_entry {
	uint8_t kind, form;
	uint8_t inline_depth; /* 0 for the innermost function at the address */
	uint64_t size, number;
	char name[96], type[96];
	struct location_expression where;
};

struct frame_entries {
	VECTOR_FIELDS(struct frame_entry);
};
