#include "constants.h"

#define LARGEST_DECIMAL_CHOICE 4096

const struct constants *constants_find(const char *name)
{
	static const struct constants *const families[] = { file_constants, control_constants,
							    process_constants, network_constants };

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		for (const struct constants *set = families[i]; set->name; set++)
			if (set->name[0] == name[0] && !strcmp(set->name, name))
				return set;
	return NULL;
}

const char *constants_name(const struct constants *set, uint32_t value)
{
	for (const struct constant *constant = set->list; constant->name; constant++)
		if (constant->value == value)
			return constant->name;
	return NULL;
}

static void add_name(struct buffer *out, const struct constants *set, const char *name)
{
	for (const char *prefix = set->prefixes; *prefix; prefix += strspn(prefix, " ")) {
		size_t length = strcspn(prefix, " ");

		if (!strncmp(name, prefix, length)) {
			name += length;
			break;
		}
		prefix += length;
	}
	buffer_add_text(out, name);
}

static void add_choice(struct buffer *out, const struct constants *set, uint32_t value)
{
	const char *name = constants_name(set, value);

	if (name)
		add_name(out, set, name);
	else if (set->choice_mask == UINT32_MAX && (int32_t)value < LARGEST_DECIMAL_CHOICE &&
		 (int32_t)value > -LARGEST_DECIMAL_CHOICE)
		buffer_add_signed(out, (int32_t)value);
	else if (value)
		buffer_add_hex(out, value);
}

void constants_format(struct buffer *out, const struct constants *set, uint64_t value)
{
	size_t start = out->length;

	if (set->choice_mask || !value)
		add_choice(out, set, (uint32_t)value & set->choice_mask);
	value &= ~(uint64_t)set->choice_mask;
	for (const struct constant *flag = set->list; flag->name && value; flag++) {
		if (!flag->value || (value & flag->value) != flag->value)
			continue;
		if (out->length > start)
			buffer_add_char(out, '|');
		add_name(out, set, flag->name);
		value &= ~(uint64_t)flag->value;
	}
	if (value && out->length > start)
		buffer_add_char(out, '|');
	if (value)
		buffer_add_hex(out, value);
	else if (out->length == start)
		buffer_add_char(out, '0');
}

void constants_format_named(struct buffer *out, const char *name, uint64_t value)
{
	constants_format(out, constants_find(name), value);
}
