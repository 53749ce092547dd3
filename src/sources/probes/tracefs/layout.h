/* From an event's format to values, for each of its records. */
#pragma once

#include <ttop/engine/source.h>
#include <ttop/kernel/tracefs.h>
#include <ttop/sources/probe_choices.h>

enum field_storage {
	FIELD_IN_PLACE,
	FIELD_AT_OFFSET,   /* __data_loc: a word with a length and an offset in the record */
	FIELD_AT_DISTANCE, /* __rel_loc: the offset counts from the end of that word */
};

struct field_layout {
	char *name;
	enum field_storage storage;
	enum value_kind kind; /* of the value, or of each item */
	uint32_t offset, size;
	uint32_t item_size; /* 0 unless it is an array of numbers, or of __data_loc strings */
	uint8_t slot;	    /* set by the owner */
};

struct layout {
	VECTOR_FIELDS(struct field_layout);
	int id;
	/* The offsets of the fields that pair a return with its entry, or 0. */
	uint32_t stack_pointer, return_address, goroutine, stack_top;
};

int layout_load(struct layout *out, struct tracing *tracing, const char *group, const char *name,
		struct error *err);
void layout_free(struct layout *layout);
/* Sets the fields' slots of @values. What lies outside the record is left alone. */
void layout_decode(const struct layout *layout, struct source *source, const void *record,
		   size_t size, struct value *values);
/* The 64-bit field at @offset; 0 if there is none. */
uint64_t record_word(const void *record, size_t size, uint32_t offset);

/* An event's fields, with their types as details. */
int choices_of_fields(struct tracing *tracing, const char *group, const char *name,
		      struct probe_choices *out, struct error *err);
