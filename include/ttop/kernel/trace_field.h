/*
 * Where a field lies in the records of a tracepoint or a tracer. Only the event's format can tell:
 * a real-time kernel adds a common field, which moves all the others.
 */
#pragma once

#include <string.h>
#include <ttop/base/error.h>

struct tracing;

struct trace_field {
	uint16_t offset, size;
};

struct trace_field_request {
	const char *name;
	struct trace_field *field;
};

/* Fills in the fields of @requests, which ends with a NULL name. Returns the event's id, or -1. */
int tracing_find_fields(struct tracing *tracing, const char *system, const char *event,
			const struct trace_field_request *requests, struct error *err);

static inline bool trace_field_fits(struct trace_field field, size_t record_size)
{
	return (size_t)field.offset + field.size <= record_size;
}

/* The value of an integer field, not sign-extended. 0 if the record is too short. */
static inline uint64_t trace_field_read(struct trace_field field, const void *record, size_t size)
{
	const uint8_t *at = (const uint8_t *)record + field.offset;
	uint64_t value = 0;

	if (!trace_field_fits(field, size))
		return 0;
	/* A copy of constant size is one instruction. All supported machines are little-endian. */
	if (field.size == 8)
		memcpy(&value, at, 8);
	else if (field.size == 4)
		memcpy(&value, at, 4);
	else if (field.size == 2)
		memcpy(&value, at, 2);
	else if (field.size == 1)
		value = *at;
	return value;
}
