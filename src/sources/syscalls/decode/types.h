/* The types of arguments. Their tables are made from the descriptions in ../abi/. */
#pragma once

#include <ttop/event/event.h>

#include "../record.h"

enum layout {
	LAYOUT_NATIVE,
	LAYOUT_I386,
	LAYOUT_I386_WIDE, /* the later calls, which have 64-bit times and sizes and 32-bit ids */
	LAYOUTS,
};

enum type_flag {
	TYPE_PURE = 1 << 0,	/* its text follows from the number alone */
	TYPE_VARIES = 1 << 1,	/* see FIELD_VARIES */
	TYPE_OPTIONAL = 1 << 2, /* other arguments decide whether it has a meaning */
	TYPE_SUBJECT = 1 << 3,
	TYPE_OVERWRITTEN = 1 << 4, /* the call replaces something that is needed to show it */
	TYPE_STRUCTURE = 1 << 5,
	TYPE_BYTES = 1 << 6,  /* of any length; its size is that of a header before them */
	TYPE_GROWS = 1 << 7,  /* with the string size */
	TYPE_STRING = 1 << 8, /* shown like a path if it is null or unreadable */
	TYPE_WHOLE = 1 << 9,  /* a number that needs no brackets behind a pointer */
	TYPE_ADDRESS = 1 << 10,
	TYPE_MESSAGE = 1 << 11,
	TYPE_RECEIVED = 1 << 12,
};

/* What the kernel does with the memory behind a pointer. */
enum direction {
	DIRECTION_IN = 1,
	DIRECTION_OUT,
	DIRECTION_FOUND,     /* writes it if the result is more than 0 */
	DIRECTION_REMAINDER, /* writes it if a relative sleep is interrupted */
	DIRECTION_UPDATED,   /* reads it and adds to it */
	DIRECTION_INOUT,     /* replaces it, and both values are shown */
	DIRECTION_CONSUMED,  /* replaces it, and the earlier value is shown */
};

/* A choice goes by the argument with its index, or by one of these. */
enum {
	SELECT_SELF = CALL_ARGUMENTS,
	SELECT_KEY0,
	SELECT_KEY1,
};

enum member_flag {
	MEMBER_HIDDEN = 1 << 0,
	MEMBER_UNLESS_ZERO = 1 << 1,
	MEMBER_DETAIL = 1 << 2,	 /* shown only with --all-fields */
	MEMBER_WRITTEN = 1 << 3, /* by a call that succeeds */
	MEMBER_KEY = 1 << 4,	 /* later members may be choices by it */
};

/* Each list ends with a zeroed entry. */

struct constant {
	const char *name;
	uint64_t value;
	uint32_t mask; /* of the field that this is one value of, or 0 */
};

struct member {
	const char *name;
	const struct argument_type *type;
	uint16_t offset[LAYOUTS], size[LAYOUTS];
	uint8_t flags;
	uint32_t valid; /* if not 0, the member "mask" must have this bit */
};

struct type_case {
	uint32_t value;
	const struct argument_type *type;
};

enum decoder_index {
#define DECODER(name) DECODER_##name,
#include "../abi/generated/decoders.def"
#undef DECODER
};

struct argument_type {
	const char *name;
	uint8_t decoder; /* enum decoder_index */
	uint16_t flags;
	uint8_t capture; /* enum capture_kind */
	uint16_t size[LAYOUTS];
	uint16_t most; /* bytes to copy, where the size is not fixed */
	/* Of a pointer or array; the last case of a choice; the set that a number uses. */
	const struct argument_type *target;

	const struct constant *constants;
	const struct member *members;
	const struct type_case *cases;
	uint32_t mask; /* the bits that a choice goes by, or that hold one value of a set */
	uint8_t selector, shift;

	uint8_t direction; /* 0 unless it is a pointer */
	uint16_t count_flags;
	/* Of elements. In a structure that holds its own size, what a size of 0 stands for. */
	uint16_t count;
	int8_t count_at[LAYOUTS];
	uint8_t count_size[LAYOUTS];
};

/* Never NULL: an unknown name gives the type "unknown", which shows hex. */
const struct argument_type *argument_type_find(const char *name);

static inline const struct argument_type *choice_find(const struct argument_type *choice,
						      uint32_t value)
{
	for (const struct type_case *each = choice->cases; each->type; each++)
		if (each->value == value)
			return each->type;
	return choice->target;
}

static inline bool pointer_is_to_array(const struct argument_type *pointer)
{
	return (pointer->count || pointer->count_flags) && !(pointer->count_flags & COUNT_SINGLE) &&
	       !(pointer->target->flags & TYPE_BYTES);
}
