/* The three text formats that say where code is: perf maps, /proc/PID/maps and kallsyms. */
#include "src/callchain/names/perf_map.h"
#include <ttop/callchain/symbols.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/process/address_space.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_perf_map(const char *text, size_t size)
{
	struct perf_map map = { 0 };
	uint64_t offset;

	if (perf_map_parse(&map, text, size) > size)
		abort();
	vector_for_each(entry, &map.entries)
		if (!perf_map_find(&map, entry->start, &offset))
			abort();
	perf_map_free(&map);
}

static void check_maps(const char *text)
{
	struct symbols *symbols = symbols_alloc(&(struct symbols_options){ 0 });
	struct address_space *space = address_space_alloc(symbols_files(symbols), 0);

	symbols_want_user_code(symbols);
	for (int replace = 0; replace < 2; replace++) {
		address_space_load(space, text, replace);
		for (const struct mapping *at = address_space_next(space, 0); at;
		     at = address_space_next(space, at->end))
			if (address_space_find(space, at->start) != at ||
			    address_space_find(space, at->end - 1) != at)
				abort();
	}
	address_space_free(space);
	symbols_free(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size);

	check_perf_map((const char *)data, size);
	check_maps(text);

	struct kallsyms *table = kallsyms_parse(text);

	vector_for_each(symbol, table)
		if (!table->hidden &&
		    kallsyms_at(table, symbol->address)->address != symbol->address)
			abort();
	kallsyms_free(table);
	return 0;
}
