/* Names of flags and enumerations, with the values of the system's headers. */
#pragma once

#include <ttop/base/buffer.h>

struct constant {
	uint32_t value;
	const char *name; /* NULL ends a list */
};

struct constants {
	const char *name;     /* in calls.def */
	const char *prefixes; /* left out of the names; separated by spaces */
	uint32_t choice_mask; /* these bits hold one value; the others are flags */
	const struct constant *list;
};

#define NAMED(constant)                         \
	{                                       \
		(uint32_t)(constant), #constant \
	}
#define CONSTANTS(name, prefixes, mask, ...)                     \
	{                                                        \
#name, prefixes, mask, (const struct constant[]) \
		{                                                \
			__VA_ARGS__,                             \
			{                                        \
				0, NULL                          \
			}                                        \
		}                                                \
	}
/* A flag of several bits must stand before its parts. A flag of value 0 names the empty set. */
#define FLAGS(name, prefixes, ...) CONSTANTS(name, prefixes, 0, __VA_ARGS__)
#define CHOICE(name, prefixes, ...) CONSTANTS(name, prefixes, UINT32_MAX, __VA_ARGS__)

/* Each ends with a set that has no name. */
extern const struct constants file_constants[], control_constants[], process_constants[],
	network_constants[];

/* NULL if there is no such set. */
const struct constants *constants_find(const char *name);
/* Such as "RDWR|CREAT|0x40000000". */
void constants_format(struct buffer *out, const struct constants *set, uint64_t value);
/* The same by the set's name, for decoders of structures. */
void constants_format_named(struct buffer *out, const char *name, uint64_t value);
/* The whole name of a choice, or NULL. */
const char *constants_name(const struct constants *set, uint32_t value);
