/* The string classes of C++, Rust and Go. */
#pragma once

#include <ttop/debuginfo/c_type.h>

enum string_class {
	STRING_NONE,
	STRING_VIEW,	   /* two words, a pointer and a length: string_view, &str, Go's string */
	STRING_COUNTED,	   /* Rust's String */
	STRING_TERMINATED, /* libstdc++'s std::string begins with a pointer to a C string */
	STRING_LIBCXX,	   /* libc++'s holds short text in place */
	STRING_DECLARED,   /* it has std::string's name, but its DWARF omits the members */
};

struct string_type {
	enum string_class class;
	uint64_t data_offset, length_offset; /* in bytes */
};

struct string_type string_type_of(const struct c_type *type);
/* Whether it is such a string, or a pointer or a reference to one. */
bool type_leads_to_string(const struct c_type *type);
