/* The DWARF expressions of unwind tables. Those with branches or division are refused. */
#pragma once

#include "row.h"
#include <ttop/debuginfo/unwind_tables.h>

/* Every constant is given as DW_OP_constu, and every register as DW_OP_bregx. */
struct operation {
	uint8_t atom;
	uint64_t dwarf_register, number;
};

/* False at the end. */
bool operation_take(struct cfi_bytes *bytes, struct operation *out);
/* The stack starts with *@first, unless that is NULL. */
bool expression_run(struct cfi_bytes bytes, const struct frame_view *view, const uint64_t *first,
		    uint64_t *result);
