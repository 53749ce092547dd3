/* Reading a trace record without leaving it. */
#pragma once

#include <ttop/base/macros.h>

enum field_storage {
	FIELD_IN_PLACE,
	FIELD_AT_OFFSET,   /* __data_loc: a word with a length and an offset in the record */
	FIELD_AT_DISTANCE, /* __rel_loc: the offset counts from the end of that word */
};

struct tep_format_field;

enum field_storage field_storage_of(const struct tep_format_field *field);

static inline bool is_word_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* The low @size bytes of @number, extended with zeros or with their sign. */
static inline uint64_t word_extend(uint64_t number, uint32_t size, bool is_signed)
{
	unsigned int spare = size && size < 8 ? 64 - 8 * size : 0;

	return is_signed ? (uint64_t)((int64_t)(number << spare) >> spare) :
			   number << spare >> spare;
}

/* @size is at most 8. */
uint64_t record_number(const char *bytes, uint32_t size, bool is_signed);
/* The 64-bit field at @offset; 0 if there is none. */
uint64_t record_word(const void *record, size_t size, uint32_t offset);
/* Turns a field's @offset and @length into those of its data. False if outside the record. */
bool record_locate(enum field_storage storage, const char *record, size_t size, size_t *offset,
		   size_t *length);
