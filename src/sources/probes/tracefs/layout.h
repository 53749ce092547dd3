/* From an event's format to values, for each of its records. */
#pragma once

#include <ttop/engine/source.h>
#include <ttop/kernel/tracefs.h>
#include <ttop/sources/probe_choices.h>

#include "src/sources/probes/meaning/meaning.h"
#include "src/sources/probes/meaning/print_format.h"
#include "src/sources/probes/meaning/record.h"

struct field_layout {
	char *name;
	enum field_storage storage;
	enum value_kind kind; /* of the value, or of each item */
	uint32_t offset, size;
	uint32_t item_size; /* 0 unless it is an array of numbers, or of __data_loc strings */
	uint8_t slot;	    /* set by layout_add_fields() */
	/* As the kernel's filters see it. */
	bool is_stored_signed, is_char_pointer;
	uint32_t stored_size;
	/* Of a string that has no NUL, or else 0; see string_fields.h. */
	uint32_t length_offset, object_offset;
};

/* Words for a field's number. They come from one of a printer, a meaning and a string. */
struct field_text {
	char *name;
	uint8_t slot;
	const struct field_layout *field; /* NULL for a value that is only in the print format */
	struct printer *printer;
	bool is_symbol;
	struct meaning meaning;
	struct field_layout string; /* it has a name if it is used */
};

struct layout {
	VECTOR_FIELDS(struct field_layout);
	VECTOR(struct field_text) texts;
	struct event_origin origin;
	int id;
	/* The offsets of the fields that pair a return with its entry, or 0. */
	uint32_t stack_pointer, return_address, goroutine, stack_top;
};

int layout_load(struct layout *out, struct tracing *tracing, const char *group, const char *name,
		struct error *err);
/* For a format of another kernel, which need not be sound. @symbols may be NULL, or outlives it. */
int layout_parse(struct layout *out, const char *group, const char *format, size_t length,
		 const struct kallsyms *symbols, struct error *err);
/* Adds what the types of a probe's arguments say. */
void layout_add_meanings(struct layout *layout, const struct field_meanings *meanings);
void layout_free(struct layout *layout);
/* These return NULL if there is none. */
const struct field_layout *layout_find(const struct layout *layout, const char *name);
const struct field_text *layout_find_text(const struct layout *layout,
					  const struct field_layout *field);

/* An event's fields, with their types as details. */
int choices_of_fields(struct tracing *tracing, const char *group, const char *name,
		      struct probe_choices *out, struct error *err);
/* The same in one line, "prev_comm:string prev_pid:s32", which the caller frees. */
char *fields_of_event(struct tracing *tracing, const char *group, const char *name);

/* decode.c */

/* The fields of an event type. Their names belong to the layouts. */
struct event_fields {
	VECTOR_FIELDS(struct field);
	size_t slot_count;
	bool has_string;
	uint8_t first_string; /* its slot */
};

/* Adds the layout's fields to "args" and their texts to TEXT_GROUP, and gives each its slot. */
void layout_add_fields(struct layout *layout, struct event_fields *fields);
/* Adds "subject", once all layouts are added: the first string, or else the first argument. */
void event_fields_add_subject(struct event_fields *fields);
/* Sets the fields' slots of @values. What lies outside the record is left alone. */
void layout_decode(const struct layout *layout, struct source *source, const void *record,
		   size_t size, struct value *values);
