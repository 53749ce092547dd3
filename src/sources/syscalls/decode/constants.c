#include "constants.h"

#include "types.h"

#define LARGEST_DECIMAL_CHOICE 4096

const char *constants_name(const struct argument_type *set, uint64_t value)
{
	for (const struct constant *constant = set->constants; constant->name; constant++)
		if (constant->value == value && !constant->mask)
			return constant->name;
	return NULL;
}

static void add_choice(struct buffer *out, const struct argument_type *set, uint32_t value)
{
	const char *name = constants_name(set, value);

	if (name)
		buffer_add_text(out, name);
	else if (set->mask == UINT32_MAX && (int32_t)value < LARGEST_DECIMAL_CHOICE &&
		 (int32_t)value > -LARGEST_DECIMAL_CHOICE)
		buffer_add_signed(out, (int32_t)value);
	else if (value)
		buffer_add_hex(out, value);
}

/* Returns the bits that got a name. */
static uint64_t add_flags(struct buffer *out, size_t start, const struct argument_type *set,
			  uint64_t value)
{
	uint64_t named = set->mask;

	for (const struct constant *flag = set->constants; flag->name; flag++) {
		uint64_t bits = flag->mask ?: flag->value;

		if (!bits || (value & bits) != flag->value || named & bits)
			continue;
		if (out->length > start)
			buffer_add_char(out, '|');
		buffer_add_text(out, flag->name);
		named |= bits;
	}
	return named;
}

void constants_format(struct buffer *out, const struct argument_type *set, uint64_t value)
{
	size_t start = out->length;

	if (set->mask || !value)
		add_choice(out, set, (uint32_t)value & set->mask);
	value &= ~(set->mask == UINT32_MAX ? set->mask : add_flags(out, start, set, value));
	if (value && out->length > start)
		buffer_add_char(out, '|');
	if (value)
		buffer_add_hex(out, value);
	else if (out->length == start)
		buffer_add_char(out, '0');
}

void constants_format_named(struct buffer *out, const char *name, uint64_t value)
{
	constants_format(out, argument_type_find(name), value);
}
