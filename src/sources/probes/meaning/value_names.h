/* Names for the values of a number: the constants of an enum, flags, or the kernel's symbols. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

struct named_value {
	char *name;
	uint64_t value;
};

struct value_names {
	VECTOR_FIELDS(struct named_value);
};

void value_names_add(struct value_names *names, const char *name, uint64_t value);
void value_names_free(struct value_names *names);
const struct named_value *value_names_find(const struct value_names *names, const char *name);
/* Whether the values are single bits and sums of those, unlike a count from 0 or 1. */
bool value_names_are_flags(const struct value_names *names);

/* These add nothing and return false if no name applies. */
bool value_names_format(struct buffer *out, const struct value_names *names, uint64_t value);
/* "A|B|0x40". Earlier names are preferred. */
bool value_names_format_flags(struct buffer *out, const struct value_names *names, uint64_t value);

struct kallsyms;
/* As kallsyms_at(), but a small number is not taken for a per-CPU variable. @table may be NULL. */
const struct kernel_symbol *kernel_symbol_at(const struct kallsyms *table, uint64_t address);
