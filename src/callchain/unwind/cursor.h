/* The unwinder's position on a copied stack. */
#pragma once

#include "src/callchain/site.h"

struct cursor {
	uint64_t value[REGISTERS_MAX];
	struct symbols *symbols;
	const struct address_space *space;
	enum abi abi;
	struct register_roles roles;
	const char *bytes;
	uint64_t base, size;	/* of the copy */
	bool in_call;		/* the instruction pointer is a return address */
	bool left_signal_frame; /* by the latest step */
};

static inline bool cursor_read(const struct cursor *cursor, uint64_t address, uint64_t *word)
{
	uint64_t at = address - cursor->base;
	uint32_t narrow;

	if (at >= cursor->size || cursor->size - at < cursor->roles.word_size)
		return false;
	if (cursor->roles.word_size == sizeof(*word)) {
		memcpy(word, cursor->bytes + at, sizeof(*word));
	} else {
		memcpy(&narrow, cursor->bytes + at, sizeof(narrow));
		*word = narrow;
	}
	return true;
}

/* Above 48 bits, arm64 keeps a pointer's signature. */
static inline uint64_t without_signature(uint64_t address)
{
	return ABI_NATIVE == ABI_ARM64 ? address & ((UINT64_C(1) << 48) - 1) : address;
}

static inline const struct mapping *code_before(const struct cursor *cursor,
						uint64_t return_address)
{
	const struct mapping *mapping =
		address_space_find(cursor->space, without_signature(return_address) - 1);

	return mapping && mapping->file ? mapping : NULL;
}

enum step {
	STEP_DONE,
	STEP_OFF_COPY, /* it needs a part of the stack that was not copied */
	STEP_FAILED,
};

/*
 * Each step leaves the caller's address in the return address register. A step out of a signal
 * frame leaves it in the instruction pointer, as the interrupted code still needs its link
 * register.
 */

/* For code without a table; @mapping may be NULL. */
enum step guess_step(struct cursor *cursor, const struct mapping *mapping, bool copy_is_full);
/* One step in the code of @mapping, for rules that the cache cannot express. */
enum step expression_step(struct cursor *cursor, const struct mapping *mapping);
