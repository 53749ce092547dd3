/* What each architecture calls its registers and their flags. */
#pragma once

#include <ttop/arch/registers.h>
#include <ttop/base/buffer.h>

enum register_role {
	REGISTER_GENERAL,
	REGISTER_IP,
	REGISTER_SP,
	REGISTER_FLAGS,
	REGISTER_SEGMENT,
};

struct register_name {
	const char *name;
	uint8_t index; /* in struct registers */
	enum register_role role;
};

/* In the order in which they are shown, which recordings rely on. None for an unknown @abi. */
const struct register_name *register_names(enum abi abi, size_t *count);
/* NULL if @abi has no register of that name. */
const struct register_name *register_find(enum abi abi, const char *name);
/* A bit for the index of each register that a called function must leave as it was. */
uint64_t registers_kept_by_calls(enum abi abi);
/* The bytes in a pointer. */
size_t abi_word_size(enum abi abi);
/* "PF ZF IF": the bits that are set in x86's flags. */
void register_format_flags(struct buffer *out, uint64_t flags);
