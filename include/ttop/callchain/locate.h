/*
 * From an address to its location, in capture. The results are valid until symbols_collect(), and
 * beyond with a reference. For a return address, the names are those of the call before it.
 */
#pragma once

#include <ttop/callchain/location.h>
#include <ttop/process/address_space.h>

struct symbols;

const struct location *location_in_kernel(struct symbols *symbols, uint64_t address,
					  bool is_return_address);

/* These wait if a file has to be read first. */

/* Never NULL. */
const struct location *location_of_code(struct symbols *symbols, const struct address_space *space,
					uint64_t address, bool is_return_address);
/* The variable at @address, in a program or library: its symbol is the name. NULL elsewhere. */
const struct location *location_of_data(struct symbols *symbols, const struct address_space *space,
					uint64_t address);
