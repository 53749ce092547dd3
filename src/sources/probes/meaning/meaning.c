#include <arpa/inet.h>
#include <inttypes.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/kernel/kallsyms.h>

#include "meaning.h"
#include "record.h"
#include "src/sources/syscalls/decode/constants.h"

/* The kernel's own dev_t, unlike the one that programs see. */
#define MINOR_BITS 20

static enum meaning_kind kind_of_typedef(const struct c_type *type, const char *name,
					 bool in_kernel)
{
	static const struct {
		const char *type;
		enum meaning_kind kind;
		bool kernel_only;
	} known[] = {
		{ "gfp_t", MEANING_GFP_FLAGS, true }, { "dev_t", MEANING_DEVICE, true },
		{ "umode_t", MEANING_FILE_MODE },     { "mode_t", MEANING_FILE_MODE },
		{ "__mode_t", MEANING_FILE_MODE },    { "__be16", MEANING_BIG_ENDIAN },
		{ "__be32", MEANING_BIG_ENDIAN },     { "in_port_t", MEANING_BIG_ENDIAN },
		{ "in_addr_t", MEANING_IPV4 },
	};
	enum meaning_kind kind = MEANING_NONE;
	struct buffer spelling = { 0 };
	const char *word;

	c_type_format(&spelling, type);
	word = strrchr(buffer_text(&spelling), ' ');
	word = word ? word + 1 : spelling.data;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strcmp(word, known[i].type) && (in_kernel || !known[i].kernel_only))
			kind = known[i].kind;
	if (!strcmp(word, "__be32") && strstr(name, "addr"))
		kind = MEANING_IPV4;
	buffer_free(&spelling);
	return kind;
}

struct meaning meaning_of_type(const struct c_type *type, const char *name, bool in_kernel)
{
	struct c_shape shape = c_type_shape(type);
	struct c_members constants = { 0 };
	struct meaning meaning = { MEANING_NONE };

	if (shape.class == C_FLOAT && (shape.size == sizeof(float) || shape.size == sizeof(double)))
		meaning.kind = MEANING_FLOAT;
	else if (shape.class == C_POINTER && in_kernel)
		meaning.kind = MEANING_KERNEL_POINTER;
	else if (shape.class == C_POINTER && c_type_shape(&shape.target).is_function)
		meaning.kind = MEANING_USER_SYMBOL;
	else if (shape.class == C_INTEGER)
		meaning.kind = kind_of_typedef(type, name, in_kernel);
	c_enum_constants(type, &constants);
	vector_for_each(constant, &constants)
		value_names_add(&meaning.names, constant->name,
				word_extend(constant->bit_offset, (uint32_t)shape.size, false));
	if (constants.count)
		meaning.kind = value_names_are_flags(&meaning.names) ? MEANING_FLAGS : MEANING_ENUM;
	vector_free(&constants);
	return meaning;
}

enum meaning_kind meaning_of_kernel_member(const struct c_type *record, const char *member)
{
	static const char *const open_flags[] = { "file.f_flags", "open_how.flags",
						  "open_flags.open_flag" };
	enum meaning_kind kind = MEANING_NONE;
	struct buffer spelling = { 0 };

	if (!member)
		return MEANING_NONE;
	c_type_format(&spelling, record);
	buffer_printf(&spelling, ".%s", member);
	for (size_t i = 0; i < ARRAY_SIZE(open_flags) && strchr(spelling.data, ' '); i++)
		if (!strcmp(strrchr(spelling.data, ' ') + 1, open_flags[i]))
			kind = MEANING_OPEN_FLAGS;
	buffer_free(&spelling);
	return kind;
}

void meaning_list_names(const struct meaning *meaning, struct value_names *out)
{
	struct buffer text = { 0 };

	vector_for_each(named, &meaning->names)
		value_names_add(out, named->name, named->value);
	for (int bit = -1; meaning->kind == MEANING_OPEN_FLAGS && bit < 32; bit++) {
		uint64_t flag = bit < 0 ? 0 : (uint64_t)1 << bit;
		char *last, *prefixed;

		buffer_clear(&text);
		constants_format_named(&text, "open", flag);
		last = strrchr(text.data, '|') ? strrchr(text.data, '|') + 1 : text.data;
		if (*last == '0')
			continue;
		prefixed = xasprintf("O_%s", last);
		value_names_add(out, last, flag);
		value_names_add(out, prefixed, flag);
		free(prefixed);
	}
	buffer_free(&text);
}

struct meaning meaning_copy(const struct meaning *meaning)
{
	struct meaning copy = { meaning->kind, .may_be_data = meaning->may_be_data };

	vector_for_each(named, &meaning->names)
		value_names_add(&copy.names, named->name, named->value);
	return copy;
}

uint64_t meaning_hash(const struct meaning *meaning)
{
	uint64_t hash = meaning->kind;

	vector_for_each(named, &meaning->names)
		hash = hash_add(hash_add(hash, hash_text(named->name)), named->value);
	return hash;
}

static bool format_errno(struct buffer *out, int64_t number)
{
	const char *name =
		number >= -ERRNO_MAX && number <= ERRNO_MAX ? errno_name(abs((int)number)) : NULL;

	if (name && number)
		buffer_printf(out, "%s%s", number < 0 ? "-" : "", name);
	return name && number;
}

static bool format_kernel_pointer(struct buffer *out, uint64_t address,
				  const struct kallsyms *symbols)
{
	const struct kernel_symbol *symbol = kernel_symbol_at(symbols, address);

	if (!symbol || symbol->address != address)
		return (int64_t)address < 0 && format_errno(out, (int64_t)address);
	escape_c_string(out, symbol->name);
	return true;
}

bool meaning_format(struct buffer *out, const struct meaning *meaning, uint64_t number,
		    uint32_t size, const struct kallsyms *symbols)
{
	char address[INET_ADDRSTRLEN];

	number = word_extend(number, size, false);
	switch (meaning->kind) {
	case MEANING_ENUM:
		return value_names_format(out, &meaning->names, number);
	case MEANING_FLAGS:
	case MEANING_GFP_FLAGS:
		return value_names_format_flags(out, &meaning->names, number);
	case MEANING_OPEN_FLAGS:
		constants_format_named(out, "open", number);
		return true;
	case MEANING_NEGATIVE_ERRNO:
		number = word_extend(number, size, true);
		return (int64_t)number < 0 && format_errno(out, (int64_t)number);
	case MEANING_ERRNO:
		return format_errno(out, (int64_t)word_extend(number, size, true));
	case MEANING_KERNEL_POINTER:
		return format_kernel_pointer(out, number, symbols);
	case MEANING_FLOAT:
		format_float(out, number, size);
		return true;
	case MEANING_FILE_MODE:
		buffer_printf(out, "%#" PRIo64, number);
		return true;
	case MEANING_DEVICE:
		buffer_printf(out, "%" PRIu64 ",%" PRIu64, number >> MINOR_BITS,
			      number & ((1u << MINOR_BITS) - 1));
		return true;
	case MEANING_BIG_ENDIAN:
		buffer_add_unsigned(out,
				    size == 2 ? ntohs((uint16_t)number) : ntohl((uint32_t)number));
		return true;
	case MEANING_IPV4:
		buffer_add_text(out, inet_ntop(AF_INET, &number, address, sizeof(address)));
		return true;
	default:
		return false;
	}
}

void field_meanings_free(struct field_meanings *meanings)
{
	vector_for_each(each, meanings) {
		value_names_free(&each->meaning.names);
		free(each->field);
	}
	vector_free(meanings);
}
