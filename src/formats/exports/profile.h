/*
 * Writes pprof's profile.proto. A message's fields may come in any order, so each string, function
 * and location is written when it is first used, and only its number stays in memory.
 */
#pragma once

#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/formats/output.h>

/* The fields of a profile that hold a number, or the number of a string. */
enum profile_field {
	PROFILE_TIME_NS = 9,
	PROFILE_DURATION_NS = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
};

struct profile {
	struct output *output;
	struct buffer encoded; /* not yet compressed */
	struct map strings, functions, mappings, locations;
	void *compressor;
};

struct location_ids {
	VECTOR_FIELDS(uint64_t);
};

void profile_init(struct profile *profile, struct output *output);
void profile_free(struct profile *profile);
/* Passes what was added to the output. With @is_last it completes the file. */
int profile_flush(struct profile *profile, bool is_last, struct error *err);

/* @text must be escaped already. */
uint64_t profile_string(struct profile *profile, const char *text);
void profile_set(struct profile *profile, enum profile_field field, uint64_t number);
void profile_add_type(struct profile *profile, const char *name, const char *unit);

/* Adds the frames of @stack, which may be NULL, to @ids: outermost first. */
void profile_add_stack(struct profile *profile, const struct stack *stack,
		       struct location_ids *ids);
/* Adds a frame that is only a name, such as a syscall's. */
void profile_add_name(struct profile *profile, const char *name, struct location_ids *ids);

/* These build a sample in @sample, which profile_add_sample() completes with its values. */
void sample_set_locations(struct buffer *sample, const struct location_ids *ids);
/* A NULL @text adds nothing. */
void sample_add_label(struct profile *profile, struct buffer *sample, const char *key,
		      const char *text);
void profile_add_sample(struct profile *profile, struct buffer *sample, const uint64_t *values,
			size_t count);
