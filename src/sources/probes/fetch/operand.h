/* From a C expression to the kernel's fetch syntax: "file->f_flags" to "+64(%di):u32". */
#pragma once

#include <ttop/base/error.h>
#include <ttop/debuginfo/c_type.h>

enum storage {
	STORAGE_NONE,	  /* optimised away here */
	STORAGE_VALUE,	  /* the base is the value: a register or a constant */
	STORAGE_MEMORY,	  /* at the offset from the base's value */
	STORAGE_POSITION, /* at the offset in the probed file */
	STORAGE_SYMBOL,	  /* at the offset from the kernel symbol that the base names */
	STORAGE_PAIR,	  /* two words: in the register that is the base, and in the second */
};

/* A value at a probe's site. */
struct operand {
	enum storage storage;
	char base[256];
	const char *second;
	int64_t offset;
	bool needs_prologue;
	struct c_type type;
	uint32_t bit_size, bit_shift;
	struct c_type record; /* if it is a member: of what, and which */
	const char *member;
};

struct variable {
	const char *name;
	bool is_parameter;
	struct operand operand;
};

struct variables {
	VECTOR_FIELDS(struct variable);
};

struct operand operand_at(enum storage storage, const char *base, int64_t offset);
/* Applies @path, such as "->name[2].length". */
int operand_follow(struct operand *operand, const char *path, struct error *err);
/* Follows a pointer. */
int operand_dereference(struct operand *operand, struct error *err);
/* The untyped word at @offset within a record. */
struct operand operand_word_at(const struct operand *record, uint64_t offset);
void operand_format_fetch(struct buffer *out, const struct operand *operand);
/* Adds "FETCH:TYPE". Without a @type, the operand's own decides. */
int operand_format(struct buffer *out, const struct operand *operand, const char *type,
		   struct error *err);
