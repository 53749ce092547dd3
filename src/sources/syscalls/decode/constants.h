/* Names of flags and enumerations. */
#pragma once

#include <ttop/base/buffer.h>

struct argument_type;

/* Such as "RDWR|CREAT|0x40000000". */
void constants_format(struct buffer *out, const struct argument_type *set, uint64_t value);
/* The same by the name that the set has in ../abi/. */
void constants_format_named(struct buffer *out, const char *name, uint64_t value);
/* NULL if the value has no name of its own. */
const char *constants_name(const struct argument_type *set, uint64_t value);
