/* A struct symbols for tests, and waiting for its names. */
#pragma once

#include "tests/support/unit.h"
#include <sched.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/thread.h>
#include <ttop/base/units.h>
#include <ttop/callchain/locate.h>
#include <ttop/callchain/symbols.h>
#include <ttop/callchain/unwind.h>
#include <unistd.h>

static inline struct symbols *start_symbols(void)
{
	struct symbols *symbols = symbols_alloc(&(struct symbols_options){ 0 });

	symbols_want_user_code(symbols);
	return symbols;
}

/* The caller owns a reference to the result. */
static inline const struct location *named(struct symbols *symbols, const struct location *location)
{
	uint64_t deadline = monotonic_ns() + 60 * NS_PER_S;

	assert_non_null(location);
	shared_get(location);
	symbols_collect(symbols, monotonic_ns());
	while (!location_is_named(location)) {
		assert_true(monotonic_ns() < deadline);
		usleep(200);
	}
	return location;
}

static inline const char *function_of(const struct location *location)
{
	const char *symbol = location->names[location->name_count - 1].symbol;

	return symbol ? symbol : "?";
}

static inline void load_maps(struct address_space *space, pid_t pid)
{
	struct buffer maps = { 0 };

	file_read(&maps, 16 * MIB, "/proc/%d/maps", pid);
	address_space_load(space, maps.data, true);
	buffer_free(&maps);
}
