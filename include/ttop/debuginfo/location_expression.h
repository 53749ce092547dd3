/* How to find a value, in a form that needs nothing more from the file. */
#pragma once

#include <ttop/base/macros.h>

#define LOCATION_OPS_MAX 24

/* As in DWARF, but that DW_OP_entry_value has its register's number, and indexes are resolved. */
struct location_op {
	uint8_t atom;
	uint64_t number, number2;
};

struct location_expression {
	uint8_t count; /* 0 if the value was optimized out */
	bool is_unknown;
	struct location_op ops[LOCATION_OPS_MAX];
};
