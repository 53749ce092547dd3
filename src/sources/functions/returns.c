#include "returns.h"

#include <ttop/base/errnos.h>

static bool add_errno(struct buffer *out, int64_t number)
{
	const char *name = number < 0 && number >= -ERRNO_MAX ? errno_name((int)-number) : NULL;

	if (name)
		buffer_printf(out, "-%s", name);
	return name;
}

static bool add_constant(struct buffer *out, const struct kernel_types *types, ktype_id id,
			 uint64_t bits, uint64_t mask)
{
	const char *name;
	uint64_t value;

	for (size_t i = 0; (name = ktype_constant(types, id, i, &value)); i++) {
		if ((value & mask) == bits) {
			buffer_add_text(out, name);
			return true;
		}
	}
	return false;
}

void format_returned(struct buffer *out, const struct kernel_types *types, const char *function,
		     uint64_t bits)
{
	ktype_id id;

	if (!kernel_types_find_function(types, function, &id, NULL))
		return;

	struct ktype type = ktype_describe(types, id);
	unsigned int unused = 64 - 8 * CLAMP(type.size, 1, 8);
	/* Above its type's width, the register holds anything. */
	uint64_t number = bits << unused >> unused;
	int64_t signed_number = (int64_t)(bits << unused) >> unused;

	if (type.kind == KTYPE_BOOL) {
		buffer_add_text(out, number ? "true" : "false");
	} else if (type.kind == KTYPE_POINTER) {
		if (!bits)
			buffer_add_text(out, "NULL");
		else if (!add_errno(out, (int64_t)bits))
			buffer_add_hex(out, bits);
	} else if (type.kind == KTYPE_ENUM) {
		if (!add_constant(out, types, id, number, UINT64_MAX >> unused))
			buffer_add_signed(out, signed_number);
	} else if (type.kind == KTYPE_INTEGER && type.is_signed) {
		if (!add_errno(out, signed_number))
			buffer_add_signed(out, signed_number);
	} else if (type.kind == KTYPE_INTEGER) {
		(number >> 32 ? buffer_add_hex : buffer_add_unsigned)(out, number);
	}
}
