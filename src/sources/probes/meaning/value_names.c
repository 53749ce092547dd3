#include <ttop/base/escape.h>
#include <ttop/kernel/kallsyms.h>

#include "value_names.h"

void value_names_add(struct value_names *names, const char *name, uint64_t value)
{
	vector_push(names, (struct named_value){ xstrdup(name), value });
}

void value_names_free(struct value_names *names)
{
	vector_for_each(named, names)
		free(named->name);
	vector_free(names);
}

const struct named_value *value_names_find(const struct value_names *names, const char *name)
{
	vector_for_each(named, names)
		if (!strcmp(named->name, name))
			return named;
	return NULL;
}

bool value_names_are_flags(const struct value_names *names)
{
	uint64_t bits = 0;
	size_t sums = 0, singles;
	bool has_three = false;

	vector_for_each(named, names)
		if (__builtin_popcountll(named->value) == 1)
			bits |= named->value;
	singles = (size_t)__builtin_popcountll(bits);
	vector_for_each(named, names) {
		if (named->value & ~bits)
			return false;
		sums += __builtin_popcountll(named->value) > 1;
		has_three |= named->value == 3;
	}
	/* 1, 2 and 1, 2, 3, 4 may well be counts. */
	return singles > 1 && sums < singles && bits != 3 && !(bits == 7 && has_three);
}

bool value_names_format(struct buffer *out, const struct value_names *names, uint64_t value)
{
	vector_for_each(named, names)
		if (named->value == value) {
			escape_c_string(out, named->name);
			return true;
		}
	return false;
}

bool value_names_format_flags(struct buffer *out, const struct value_names *names, uint64_t value)
{
	uint64_t left = value;

	if (value_names_format(out, names, value))
		return true;
	vector_for_each(named, names) {
		if (!named->value || (left & named->value) != named->value)
			continue;
		buffer_add_text(out, left == value ? "" : "|");
		escape_c_string(out, named->name);
		left &= ~named->value;
	}
	if (left && left != value) {
		buffer_add_char(out, '|');
		buffer_add_hex(out, left);
	}
	return left != value;
}

const struct kernel_symbol *kernel_symbol_at(const struct kallsyms *table, uint64_t address)
{
	return table && (int64_t)address < 0 ? kallsyms_at(table, address) : NULL;
}
