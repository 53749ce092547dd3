/* Shows a structure as far as it was copied. */
#include <assert.h>

#include "decoders.h"

static struct decoding member_decoding(const struct decoding *d, const struct member *member)
{
	enum layout layout = d->argument->layout;
	struct view bytes = view_part(d->bytes, member->offset[layout], member->size[layout]);

	if (bytes.size < member->size[layout])
		bytes.size = 0;
	return decoding_within(d, member->type, bytes);
}

struct decoding member_named(const struct decoding *d, const char *name)
{
	const struct member *member = d->type->members;

	for (; strcmp(member->name, name); member++)
		assert(member[1].name);
	return member_decoding(d, member);
}

void add_label(struct buffer *text, const char *name)
{
	if (text->length && text->data[text->length - 1] != '{')
		buffer_add_text(text, ", ");
	buffer_add_text(text, name);
	buffer_add_text(text, ": ");
}

void add_member(struct decoding *member, const char *name)
{
	size_t start = member->text->length;

	add_label(member->text, name);
	if (!member->bytes.size || !add_value(member))
		member->text->length = start;
}

static bool is_shown(const struct decoding *d, const struct member *member)
{
	return !(member->flags & MEMBER_HIDDEN) &&
	       (!(member->flags & MEMBER_DETAIL) || d->argument->all_fields) &&
	       (!(member->flags & MEMBER_WRITTEN) || call_succeeded(d)) &&
	       (!member->valid || member_named(d, "mask").number & member->valid);
}

void structure_open(struct decoding *d)
{
	if (d->type->count)
		d->bytes = view_part(d->bytes, 0, member_named(d, "size").number ?: d->type->count);
	buffer_add_char(d->text, '{');
	for (const struct member *member = d->type->members; member->name; member++) {
		if (!is_shown(d, member))
			continue;

		struct decoding value = member_decoding(d, member);

		if (member->flags & MEMBER_KEY)
			d->keys[0] = value.number;
		if (value.number || !(member->flags & MEMBER_UNLESS_ZERO))
			add_member(&value, member->name);
	}
}

enum value_kind structure_close(struct decoding *d)
{
	buffer_add_char(d->text, '}');
	return VALUE_TEXT;
}

enum value_kind decode_structure(struct decoding *d)
{
	structure_open(d);
	return structure_close(d);
}
