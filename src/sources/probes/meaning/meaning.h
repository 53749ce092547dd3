/* What the type of a probe's argument says about its number. */
#pragma once

#include <ttop/debuginfo/c_type.h>

#include "value_names.h"

enum meaning_kind {
	MEANING_NONE,
	MEANING_ENUM,
	MEANING_FLAGS,
	MEANING_GFP_FLAGS, /* macros, whose names only a tracepoint's print format has */
	MEANING_OPEN_FLAGS,
	MEANING_FLOAT,
	MEANING_ERRNO,
	MEANING_NEGATIVE_ERRNO, /* in the kernel, a positive result is none */
	MEANING_KERNEL_POINTER, /* an error, or the start of a function or a variable */
	MEANING_USER_SYMBOL,	/* named later, as a callchain is */
	MEANING_FILE_MODE,
	MEANING_DEVICE,
	MEANING_BIG_ENDIAN,
	MEANING_IPV4,
};

struct meaning {
	enum meaning_kind kind;
	struct value_names names;
	bool may_be_data; /* a user symbol need not be a function */
};

struct field_meaning {
	char *field;
	struct meaning meaning;
};

struct field_meanings {
	VECTOR_FIELDS(struct field_meaning);
};

/* @name is that of the variable or the member. */
struct meaning meaning_of_type(const struct c_type *type, const char *name, bool in_kernel);
/* For the kernel's members whose type is a plain integer, though they hold flags. */
enum meaning_kind meaning_of_kernel_member(const struct c_type *record, const char *member);
/* Adds the names that a filter can use for it. */
void meaning_list_names(const struct meaning *meaning, struct value_names *out);
struct meaning meaning_copy(const struct meaning *meaning);
/* Equal for meanings that give the same texts. */
uint64_t meaning_hash(const struct meaning *meaning);
/* Adds the text for a number of @size bytes, if it has one. @symbols may be NULL. */
bool meaning_format(struct buffer *out, const struct meaning *meaning, uint64_t number,
		    uint32_t size, const struct kallsyms *symbols);
void field_meanings_free(struct field_meanings *meanings);
