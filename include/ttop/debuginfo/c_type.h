/* C types, whether DWARF or BTF describes them. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

struct kernel_types;
struct c_type_reader;

/* A zeroed one is void. It is valid as long as the file or the BTF that it came from. */
struct c_type {
	const struct c_type_reader *reader;
	const void *owner; /* these are the reader's */
	const void *entry;
	uint32_t id;
};

enum c_class {
	C_VOID,
	C_INTEGER,
	C_FLOAT,
	C_POINTER,
	C_ARRAY,
	C_RECORD,
};

/* What lies under typedefs and qualifiers. */
struct c_shape {
	enum c_class class;
	uint64_t size;
	bool is_signed, is_char, is_const;
	struct c_type target; /* of a pointer or an array */
	bool is_enum, is_function;
};

/* Members and parameters beyond this many are left out. */
#define C_MEMBERS_MAX 4096

/* A member of a record, or a parameter of a function. */
struct c_member {
	const char *name; /* NULL if it has none */
	struct c_type type;
	uint64_t bit_offset;
	uint32_t bit_size; /* 0 unless it is a bit field */
};

struct c_members {
	VECTOR_FIELDS(struct c_member);
};

struct c_signature {
	struct c_members parameters;
	struct c_type result;
};

struct c_type_reader {
	struct c_shape (*shape)(const struct c_type *type);
	void (*members)(const struct c_type *record, struct c_members *out);
	void (*format)(struct buffer *out, const struct c_type *type);
};

static inline struct c_shape c_type_shape(const struct c_type *type)
{
	return type->reader ? type->reader->shape(type) : (struct c_shape){ C_VOID };
}

static inline void c_type_format(struct buffer *out, const struct c_type *type)
{
	if (type->reader)
		type->reader->format(out, type);
	else
		buffer_add_text(out, "void");
}

/* Adds the members of a record, those of its unnamed members included. */
void c_record_members(const struct c_type *record, struct c_members *out);
/* Adds the constants of an enum, each with its value in place of an offset. */
void c_enum_constants(const struct c_type *type, struct c_members *out);
/* Whether it is an array of char or points at constant ones. */
bool c_type_is_text(const struct c_type *type);
/* An integer of @size bytes, which is signed if @size is negative. */
struct c_type c_type_integer(int32_t size);
/* False if BTF does not describe the function. */
bool c_signature_of_btf(const struct kernel_types *btf, const char *function,
			struct c_signature *out);
