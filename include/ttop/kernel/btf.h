/*
 * The kernel's own type information: function prototypes and the members of structures. It needs
 * no libbpf, which has taken the prefix "btf". Immutable once loaded; names live as long as it.
 */
#pragma once

#include <ttop/base/error.h>

struct kernel_types;

/* 0 is void. */
typedef uint32_t ktype_id;

/* From /sys/kernel/btf/vmlinux; users share one copy until each has freed it. NULL sets @err. */
struct kernel_types *kernel_types_load(struct error *err);
/* A module's types on top of @base, which must outlive the result. */
struct kernel_types *kernel_types_load_module(const struct kernel_types *base, const char *module,
					      struct error *err);
/* From a copy of @data. @base may be NULL. */
struct kernel_types *kernel_types_parse(const struct kernel_types *base, const void *data,
					size_t size, struct error *err);
void kernel_types_free(struct kernel_types *types);

struct btf_type;

/* The records as the kernel wrote them, for ids below the count, and the names that they use. */
ktype_id kernel_types_count(const struct kernel_types *types);
const struct btf_type *kernel_types_record(const struct kernel_types *types, ktype_id id);
const char *kernel_types_name(const struct kernel_types *types, uint32_t offset);
bool kernel_types_has_typedef(const struct kernel_types *types, const char *name);

enum ktype_kind {
	KTYPE_VOID,
	KTYPE_INTEGER,
	KTYPE_BOOL,
	KTYPE_ENUM,
	KTYPE_POINTER,
	KTYPE_ARRAY,
	KTYPE_STRUCT, /* or union */
	KTYPE_OTHER,  /* floats, functions and incomplete structures */
};

/* What a type is, below its typedefs and qualifiers. */
struct ktype {
	enum ktype_kind kind;
	uint32_t size; /* in bytes */
	bool is_signed;
	bool is_char;	 /* plain char: a pointer to it, or an array of it, is a string */
	bool is_user;	 /* a pointer marked __user; only kernels built by clang tell */
	ktype_id target; /* what a pointer leads to, or an array holds */
	uint32_t length; /* of an array */
	bool is_function;
};

struct ktype ktype_describe(const struct kernel_types *types, ktype_id id);

struct buffer;
/* As C spells it: "const char *", "struct file *", "size_t". */
void ktype_format(struct buffer *out, const struct kernel_types *types, ktype_id id);

/* A member of a structure, or a parameter. */
struct ktype_member {
	const char *name;
	ktype_id type;
	uint32_t bit_offset; /* from the start of the structure */
	uint32_t bit_size;   /* 0 unless it is a bit field */
};

struct ktype_members {
	struct ktype_member *items;
	size_t count, capacity; /* a vector: release it with vector_free() */
};

/* Adds a structure's members; those of its unnamed structures and unions stand in their place. */
void ktype_list_members(const struct kernel_types *types, ktype_id id, struct ktype_members *out);
/* "struct @name", or 0. */
ktype_id kernel_types_find_struct(const struct kernel_types *types, const char *name);

/* The name and @value of the constant at @index of an enum; NULL after its last, or for no enum. */
const char *ktype_constant(const struct kernel_types *types, ktype_id id, size_t index,
			   uint64_t *value);
/* The @value of a constant of any enum. It scans all types. */
bool kernel_types_find_constant(const struct kernel_types *types, const char *name,
				uint64_t *value);
/* The name of @value in "enum @name"; NULL if there is none. */
const char *kernel_types_name_value(const struct kernel_types *types, const char *name,
				    uint32_t value);

/* False if the function is unknown. Adds to @parameters, unless that is NULL; "..." is left out. */
bool kernel_types_find_function(const struct kernel_types *types, const char *name,
				ktype_id *returns, struct ktype_members *parameters);
