#include "kernel_stacks.h"

#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/kernel/kallsyms.h>

#define MAX_PLACES 16384

struct kernel_stacks {
	struct kallsyms *symbols;
	struct map addresses; /* by the hash of a line, since a search by name is slow */
};

struct kernel_stacks *kernel_stacks_alloc(void)
{
	return xnew(struct kernel_stacks);
}

void kernel_stacks_free(struct kernel_stacks *stacks)
{
	if (stacks->symbols)
		kallsyms_free(stacks->symbols);
	map_free(&stacks->addresses, NULL);
	free(stacks);
}

/* @place is "pipe_read+0x2b1/0x420", and is cut up. 0 if it is unknown. */
static uint64_t address_of(const struct kallsyms *symbols, char *place)
{
	const char *name = strsep(&place, "+");
	uint64_t offset = place ? strtoull(place, NULL, 16) : 0;

	for (const struct kernel_symbol *symbol = NULL;
	     (symbol = kallsyms_find(symbols, name, symbol));) {
		const struct kernel_symbol *holder =
			kallsyms_at(symbols, symbol->address + offset - !!offset);

		/* Of several functions with one name, some are too short. */
		if (holder && holder->address == symbol->address)
			return symbol->address + offset;
	}
	return 0;
}

size_t kernel_stack_read(struct kernel_stacks *stacks, pid_t tid, uint64_t *frames, size_t max)
{
	struct buffer file = { 0 };
	size_t depth = 0;

	if (!file_read(&file, 16 * KIB, "/proc/%d/task/%d/stack", tid, tid) && !stacks->symbols)
		stacks->symbols = kallsyms_load();
	for (char *rest = file.length ? file.data : NULL, *line;
	     depth < max && (line = strsep(&rest, "\n")) && (line = strchr(line, ' '));) {
		uint64_t key = hash_text(line);
		uint64_t address = (uintptr_t)map_get(&stacks->addresses, key);

		if (!address && !stacks->symbols->hidden)
			address = address_of(stacks->symbols, line + 1);
		if (!address)
			continue;
		if (stacks->addresses.count < MAX_PLACES)
			map_put(&stacks->addresses, key, (void *)(uintptr_t)address);
		frames[depth++] = address;
	}
	buffer_free(&file);
	return depth;
}
