/* A walk's place on a copied stack. */
#pragma once

#include "state.h"
#include <ttop/symbols/unwind.h>

struct cursor {
	uint64_t value[REGISTERS_MAX];
	struct address_space *space;
	enum abi abi;
	struct register_roles roles;
	const char *bytes;
	uint64_t base, size; /* of the copy */
	bool in_call;	     /* the instruction pointer is a return address */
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

enum step {
	STEP_DONE,
	STEP_OFF_COPY, /* it needs a part of the stack that was not copied */
	STEP_FAILED,
};

/* One step in the code of @mapping, for rules that the cache cannot express. */
enum step libunwind_step(struct cursor *cursor, const struct mapping *mapping);
void libunwind_free(struct unw_addr_space *libunwind);
