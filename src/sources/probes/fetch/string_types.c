#include "string_types.h"

#include <ttop/base/text.h>

#define DEPTH_MAX 10

static const struct c_member *find_member(const struct c_members *members, const char *name)
{
	vector_for_each(member, members)
		if (!strcmp(member->name, name))
			return member;
	return NULL;
}

/* Adds to @offset that of the first pointer to bytes within @type, however deeply it is wrapped. */
static bool find_bytes(const struct c_type *type, uint64_t *offset, int depth, size_t *budget)
{
	struct c_shape shape = c_type_shape(type);
	struct c_members members = { 0 };
	bool found = false;

	if (shape.class == C_POINTER)
		return c_type_shape(&shape.target).size == 1;
	if (depth < DEPTH_MAX && *budget) {
		--*budget;
		c_record_members(type, &members);
	}
	for (size_t i = 0; i < members.count && !found; i++) {
		found = find_bytes(&members.items[i].type, offset, depth + 1, budget);
		*offset += found ? members.items[i].bit_offset / 8 : 0;
	}
	vector_free(&members);
	return found;
}

static struct string_type with_members(enum string_class class, const struct c_members *members,
				       const char *data_name, const char *length_name)
{
	const struct c_member *data = find_member(members, data_name);
	const struct c_member *length = length_name ? find_member(members, length_name) : data;
	struct string_type string = { class };

	if (!data || !length || !find_bytes(&data->type, &string.data_offset, 0, &(size_t){ 64 }))
		return (struct string_type){ STRING_NONE };
	string.data_offset += data->bit_offset / 8;
	string.length_offset = length->bit_offset / 8;
	return string;
}

static struct string_type of_rust_string(const struct c_member *vector)
{
	struct c_members members = { 0 };
	struct string_type string;

	c_record_members(&vector->type, &members);
	string = with_members(STRING_COUNTED, &members, "buf", "len");
	vector_free(&members);
	return string;
}

static struct string_type classify(const char *name, const struct c_members *members, uint64_t size)
{
	bool is_std_string = !strcmp(name, "string") || starts_with(name, "basic_string<char,");
	bool is_rust_view = !strcmp(name, "&str") || !strcmp(name, "&mut str") ||
			    starts_with(name, "alloc::boxed::Box<str,") ||
			    !strcmp(name, "&std::path::Path") ||
			    !strcmp(name, "&std::ffi::os_str::OsStr");

	if (!members->count)
		return (struct string_type){ is_std_string ? STRING_DECLARED : STRING_NONE };
	/* clang may only declare that member's type. */
	if (find_member(members, "_M_dataplus") && is_std_string)
		return (struct string_type){ STRING_TERMINATED };
	if (find_member(members, "_M_dataplus"))
		return with_members(STRING_TERMINATED, members, "_M_dataplus", NULL);
	if (is_std_string && (find_member(members, "__r_") || find_member(members, "__rep_")))
		return (struct string_type){ STRING_LIBCXX };
	if (!strcmp(name, "String") && members->count == 1)
		return of_rust_string(members->items);
	if (size != 2 * sizeof(uint64_t))
		return (struct string_type){ STRING_NONE };
	if (is_rust_view)
		return with_members(STRING_VIEW, members, "data_ptr", "length");
	if (!strcmp(name, "string"))
		return with_members(STRING_VIEW, members, "str", "len");
	if (strstr(name, "string_view") && !find_member(members, "_M_str"))
		return find_member(members, "__data") ?
			       with_members(STRING_VIEW, members, "__data", "__size") :
			       with_members(STRING_VIEW, members, "__data_", "__size_");
	return with_members(STRING_VIEW, members, "_M_str", "_M_len");
}

struct string_type string_type_of(const struct c_type *type)
{
	struct c_shape shape = c_type_shape(type);
	struct c_members members = { 0 };
	struct buffer spelling = { 0 };
	struct string_type string;
	const char *name;

	if (shape.class != C_RECORD)
		return (struct string_type){ STRING_NONE };
	c_type_format(&spelling, type);
	name = buffer_text(&spelling);
	name += starts_with(name, "const ") ? strlen("const ") : 0;
	name += starts_with(name, "struct ") ? strlen("struct ") : 0;
	c_record_members(type, &members);
	string = classify(name, &members, shape.size);
	vector_free(&members);
	buffer_free(&spelling);
	return string;
}

bool type_leads_to_string(const struct c_type *type)
{
	struct c_shape shape = c_type_shape(type);

	return string_type_of(shape.class == C_POINTER ? &shape.target : type).class;
}
