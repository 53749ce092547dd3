#include <event-parse.h>
#include <string.h>

#include "record.h"

enum field_storage field_storage_of(const struct tep_format_field *field)
{
	if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
		return FIELD_IN_PLACE;
	return field->flags & TEP_FIELD_IS_RELATIVE ? FIELD_AT_DISTANCE : FIELD_AT_OFFSET;
}

uint64_t record_number(const char *bytes, uint32_t size, bool is_signed)
{
	uint64_t number = 0;

	memcpy(&number, bytes, MIN(size, sizeof(number)));
	return word_extend(number, size, is_signed);
}

uint64_t record_word(const void *record, size_t size, uint32_t offset)
{
	if (!offset || offset + sizeof(uint64_t) > size)
		return 0;
	return record_number((const char *)record + offset, sizeof(uint64_t), false);
}

bool record_locate(enum field_storage storage, const char *record, size_t size, size_t *offset,
		   size_t *length)
{
	if (storage != FIELD_IN_PLACE) {
		if (*offset + 4 > size)
			return false;

		uint64_t word = record_number(record + *offset, 4, false);

		*offset = (word & 0xffff) + (storage == FIELD_AT_DISTANCE ? *offset + 4 : 0);
		*length = word >> 16;
	}
	return *offset + *length <= size;
}
