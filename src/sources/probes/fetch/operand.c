#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/text.h>

#include "operand.h"

struct operand operand_at(enum storage storage, const char *base, int64_t offset)
{
	struct operand operand = { .storage = storage, .offset = offset };

	snprintf(operand.base, sizeof(operand.base), "%s", base);
	return operand;
}

void operand_format_fetch(struct buffer *out, const struct operand *operand)
{
	if (operand->storage == STORAGE_MEMORY)
		buffer_printf(out, "%+" PRId64 "(%s)", operand->offset, operand->base);
	else if (operand->storage == STORAGE_POSITION)
		buffer_printf(out, "@+0x%" PRIx64, (uint64_t)operand->offset);
	else if (operand->storage == STORAGE_SYMBOL)
		buffer_printf(out, "@%s%+" PRId64, operand->base, operand->offset);
	else
		buffer_add_text(out, operand->base);
}

static int refuse_type(struct error *err, const struct c_type *type, const char *problem)
{
	struct buffer name = { 0 };

	c_type_format(&name, type);
	error_usage(err, "%s %s", buffer_text(&name), problem);
	buffer_free(&name);
	return -1;
}

int operand_dereference(struct operand *operand, struct error *err)
{
	struct c_shape shape = c_type_shape(&operand->type);
	struct buffer pointer = { 0 };
	bool fits;

	operand_format_fetch(&pointer, operand);
	fits = pointer.length < sizeof(operand->base);
	if (operand->storage != STORAGE_NONE)
		*operand = operand_at(STORAGE_MEMORY, buffer_text(&pointer), 0);
	operand->type = shape.target;
	buffer_free(&pointer);
	return fits ? 0 : error_usage(err, "it follows more pointers than the kernel does");
}

struct operand operand_word_at(const struct operand *record, uint64_t offset)
{
	struct operand word = *record;

	if (record->storage == STORAGE_PAIR)
		return operand_at(STORAGE_VALUE, offset ? record->second : record->base, 0);
	word.offset = (int64_t)((uint64_t)word.offset + offset);
	word.type = (struct c_type){ 0 };
	return word;
}

static void enter_member(struct operand *operand, const struct c_member *member)
{
	uint64_t size = c_type_shape(&member->type).size;
	uint64_t bits = size && size < 8 ? 8 * size : 64;
	uint64_t shift = member->bit_size ? member->bit_offset % bits : 0;

	operand->record = operand->type;
	operand->member = member->name;
	if (operand->storage == STORAGE_PAIR && size <= 8)
		*operand = operand_word_at(operand, member->bit_offset / 64 * 8);
	operand->type = member->type;
	if (operand->storage == STORAGE_VALUE) {
		shift = member->bit_offset % 64;
		operand->bit_shift += (uint32_t)shift;
		operand->bit_size = member->bit_size ?: operand->bit_shift ? (uint32_t)bits : 0;
		return;
	}
	operand->offset = (int64_t)((uint64_t)operand->offset + (member->bit_offset - shift) / 8);
	operand->bit_size = member->bit_size;
	operand->bit_shift = (uint32_t)shift;
}

static int select_member(struct operand *operand, const char *name, struct error *err)
{
	struct suggestion suggestion = { .typed = name };
	struct c_members members = { 0 };
	char problem[400];

	c_record_members(&operand->type, &members);
	vector_for_each(member, &members) {
		if (!strcmp(member->name, name)) {
			enter_member(operand, member);
			vector_free(&members);
			return 0;
		}
		suggestion_offer(&suggestion, member->name);
	}
	if (!members.count)
		snprintf(problem, sizeof(problem), "has no members that are known here");
	else if (suggestion.best)
		snprintf(problem, sizeof(problem), "has no member '%.100s'. Did you mean '%.100s'?",
			 name, suggestion.best);
	else
		snprintf(problem, sizeof(problem), "has no member '%.100s'", name);
	vector_free(&members);
	return refuse_type(err, &operand->type, problem);
}

static int follow_member(struct operand *operand, const char **path, struct error *err)
{
	bool arrow = **path == '-';
	bool pointer = c_type_shape(&operand->type).class == C_POINTER;
	const char *start = *path + 1 + arrow;
	size_t length = strcspn(start, "-.[");
	char *name;
	int result;

	if (!length)
		return error_usage(err, "a member's name must follow");
	if (arrow != pointer)
		return refuse_type(err, &operand->type,
				   pointer ? "is a pointer: use '->'" : "is no pointer: use '.'");
	if (pointer && operand_dereference(operand, err))
		return -1;
	name = xstrndup(start, length);
	result = select_member(operand, name, err);
	free(name);
	*path = start + length;
	return result;
}

static int follow_index(struct operand *operand, const char **path, struct error *err)
{
	struct c_shape shape = c_type_shape(&operand->type);
	uint64_t size = c_type_shape(&shape.target).size;
	char *end;
	unsigned long index = strtoul(*path + 1, &end, 0);

	if (!isdigit((unsigned char)(*path)[1]) || *end != ']' || index > INT32_MAX)
		return error_usage(err, "an index is a number in brackets");
	if (!size || (shape.class == C_ARRAY &&
		      (operand->storage == STORAGE_VALUE || operand->storage == STORAGE_PAIR)))
		return refuse_type(err, &operand->type, "cannot be indexed");
	if (shape.class == C_POINTER && operand_dereference(operand, err))
		return -1;
	operand->type = shape.target;
	operand->offset = (int64_t)((uint64_t)operand->offset + index * size);
	*path = end + 1;
	return 0;
}

int operand_follow(struct operand *operand, const char *path, struct error *err)
{
	int result = 0;

	while (*path && !result) {
		if (*path == '[')
			result = follow_index(operand, &path, err);
		else if (*path == '.' || starts_with(path, "->"))
			result = follow_member(operand, &path, err);
		else
			result = error_usage(err, "expected '->', '.' or '[' at '%s'", path);
	}
	return result;
}

static int format_string(struct buffer *out, struct operand operand, const char *type,
			 struct error *err)
{
	struct c_shape shape = c_type_shape(&operand.type);

	if (shape.class != C_ARRAY && shape.size != sizeof(void *) && operand.type.reader)
		return refuse_type(err, &operand.type, "is no string");
	if (shape.class != C_ARRAY && operand_dereference(&operand, err))
		return -1;
	operand_format_fetch(out, &operand);
	buffer_printf(out, ":%s", type);
	return 0;
}

static int format_own_type(struct buffer *out, const struct operand *operand, struct error *err)
{
	struct c_shape shape = c_type_shape(&operand->type);
	struct c_shape item = shape.class == C_ARRAY ? c_type_shape(&shape.target) : shape;
	char letter = item.class != C_INTEGER ? 'x' : item.is_signed ? 's' : 'u';
	unsigned int bits = (unsigned int)(8 * item.size);

	if (!operand->type.reader) {
		buffer_add_text(out, "x64");
		return 0;
	}
	if (item.size != 1 && item.size != 2 && item.size != 4 && item.size != 8)
		return refuse_type(err, &operand->type,
				   "does not fit in a field. Choose one of its members.");
	if (operand->bit_size)
		buffer_printf(out, "b%u@%u/%u", operand->bit_size, operand->bit_shift,
			      operand->storage == STORAGE_VALUE ? 64 : bits);
	else
		buffer_printf(out, "%c%u", letter, bits);
	if (shape.class == C_ARRAY)
		buffer_printf(out, "[%" PRIu64 "]", CLAMP(shape.size / item.size, 1, 64));
	return 0;
}

int operand_format(struct buffer *out, const struct operand *operand, const char *type,
		   struct error *err)
{
	struct c_shape shape = c_type_shape(&operand->type);

	if (operand->storage == STORAGE_PAIR)
		return refuse_type(err, &operand->type,
				   "does not fit in a field. Choose one of its members.");
	if (!type && shape.class == C_ARRAY && c_type_is_text(&operand->type))
		type = "string";
	if (type && (!strcmp(type, "string") || !strcmp(type, "ustring")))
		return format_string(out, *operand, type, err);
	operand_format_fetch(out, operand);
	buffer_add_char(out, ':');
	if (!type || operand->bit_size)
		return format_own_type(out, operand, err);
	buffer_add_text(out, type);
	/* "x", "s" and "u" keep the size. */
	if (!type[1] && strchr("xsu", type[0]))
		buffer_add_unsigned(out, 8 * (shape.size ?: sizeof(long)));
	return 0;
}
