#include "types.h"

#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#define ARCH(x86, arm64) x86
#define ONLY_X86(...) __VA_ARGS__,
#define ONLY_ARM64(...)
#else
#define ARCH(x86, arm64) arm64
#define ONLY_X86(...)
#define ONLY_ARM64(...) __VA_ARGS__,
#endif

enum type_index {
#define TYPE(id, ...) INDEX_OF_##id,
#include "../abi/generated/types.def"
#undef TYPE
	TYPE_COUNT
};

/* In the order of strcmp(). */
static const struct argument_type types[TYPE_COUNT];

/* The prefix, structure and field say where a number came from, so that a test can check it. */
// clang-format off
#define T(id) (&types[INDEX_OF_##id])
#define CONSTANTS(id) static const struct constant id##_constants[]
#define NAMED(prefix, name, ...) { #name, __VA_ARGS__ }
#define GIVEN(name, ...) { #name, __VA_ARGS__ }
#define MEMBERS(id) static const struct member id##_members[]
#define MEMBER(structure, field, ...) { __VA_ARGS__ }
#define CASES(id) static const struct type_case id##_cases[]
#define CASE(value, id) { value, &types[INDEX_OF_##id] }
#define TYPE(id, ...) { __VA_ARGS__ },
// clang-format on

#include "../abi/generated/constants.def"
#include "../abi/generated/members.def"

static const struct argument_type types[TYPE_COUNT] = {
#include "../abi/generated/types.def"
};

static int compare_name(const void *name, const void *type)
{
	return strcmp(name, ((const struct argument_type *)type)->name);
}

const struct argument_type *argument_type_find(const char *name)
{
	static const struct argument_type unknown = { "unknown", DECODER_hex, .size = { 8, 4, 4 } };

	return bsearch(name, types, TYPE_COUNT, sizeof(*types), compare_name) ?: &unknown;
}
