#include "kernel.h"

#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>

#include "programs.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define MAX_LOCATIONS 200000
#define MAX_KALLSYMS_BYTES (256 * MIB)

void recorded_kernel_init(struct recorded_kernel *kernel, const struct perf_header *header,
			  struct mapped_files *files)
{
	const struct build_id *id = perf_header_build_id(header, KERNEL_PATH);

	*kernel = (struct recorded_kernel){ header, .extensions = address_space_alloc(files, 0) };
	if (id)
		kernel->build_id = *id;
}

static void forget_locations(struct recorded_kernel *kernel)
{
	map_for_each(entry, &kernel->locations)
		shared_put(entry->value);
	map_free(&kernel->locations, NULL);
}

void recorded_kernel_free(struct recorded_kernel *kernel)
{
	forget_locations(kernel);
	address_space_free(kernel->extensions);
	kallsyms_free(kernel->table);
	free(kernel->anchor);
}

void recorded_kernel_collect(struct recorded_kernel *kernel)
{
	if (kernel->locations.count > MAX_LOCATIONS)
		forget_locations(kernel);
}

bool recorded_kernel_runs(const struct recorded_kernel *kernel)
{
	const struct trace_info *then = &kernel->header->info;
	const struct build_id *id = &kernel->build_id;
	const struct build_id running = kernel_build_id();
	struct trace_info now;

	trace_info_init(&now);
	/* perf cuts a long id, and older versions pad a short one with zeros. */
	if (id->length && running.length)
		return !memcmp(id->bytes, running.bytes, id->length);
	return !strcmp(then->host, now.host) && !strcmp(then->kernel, now.kernel);
}

/* "/lib/modules/6.1/snd-hda.ko.xz" and "[snd_hda]" are both the latter. */
static char *module_object(const char *path)
{
	const char *name = path_basename(path) + (*path == '[');
	char *object = xasprintf("[%.*s]", (int)strcspn(name, ".]"), name);

	for (char *dash; (dash = strchr(object, '-'));)
		*dash = '_';
	return object;
}

void recorded_kernel_map(struct recorded_kernel *kernel, const struct mapping_record *record,
			 const struct build_id *id)
{
	if (starts_with(record->path, KERNEL_PATH)) {
		free(kernel->anchor);
		kernel->anchor = xstrdup(record->path + strlen(KERNEL_PATH));
		kernel->anchor_address = record->file_offset;
		if (id->length)
			kernel->build_id = *id;
	} else if (*record->path == '/' || *record->path == '[') {
		char *object = module_object(record->path);

		recorded_kernel_add_symbol(kernel, record->start, record->length, object);
		free(object);
	}
}

void recorded_kernel_add_symbol(struct recorded_kernel *kernel, uint64_t address, uint64_t size,
				const char *name)
{
	address_space_map(kernel->extensions,
			  &(struct mapping_record){ address, size, .path = name });
}

/* Takes over @table. A kernel lies at another address after each boot. */
static void try_table(struct recorded_kernel *kernel, struct kallsyms *table)
{
	const struct kernel_symbol *anchor = kallsyms_find(table, kernel->anchor, NULL);

	if (!anchor || table->hidden) {
		kallsyms_free(table);
		return;
	}
	kernel->table = table;
	kernel->shift = anchor->address - kernel->anchor_address;
}

static void seek_table(struct recorded_kernel *kernel)
{
	struct buffer text = { 0 };

	kernel->has_sought_table = true;
	if (!kernel->anchor || !kernel->anchor_address)
		return;
	if (recorded_kernel_runs(kernel))
		try_table(kernel, kallsyms_load());
	if (kernel->table || !kernel->build_id.length)
		return;

	char *path = build_cache_path(&kernel->build_id, "kallsyms");

	if (!file_read(&text, MAX_KALLSYMS_BYTES, "%s", path))
		try_table(kernel, kallsyms_parse(buffer_take(&text)));
	buffer_free(&text);
	free(path);
}

const struct kallsyms *recorded_kernel_symbols(struct recorded_kernel *kernel)
{
	if (!kernel->has_sought_table)
		seek_table(kernel);
	return kernel->shift ? NULL : kernel->table;
}

/* Modules move on their own, so a table of another boot does not tell their functions. */
static const char *find_symbol(struct recorded_kernel *kernel, uint64_t address, const char *object,
			       uint64_t *start)
{
	if (!kernel->has_sought_table)
		seek_table(kernel);
	if (!kernel->table || (object && kernel->shift))
		return NULL;

	const struct kernel_symbol *symbol = kallsyms_at(kernel->table, address + kernel->shift);
	const struct kernel_symbol *end = kernel->table->items + kernel->table->count;

	/* Of several names for one function, perf shows the last. */
	while (symbol && symbol + 1 < end && symbol[1].address == symbol->address &&
	       kernel_symbol_is_function(symbol + 1))
		symbol++;

	const char *module = symbol ? symbol->module : NULL;

	if (!symbol || !kernel_symbol_is_function(symbol) || !object != !module ||
	    (module &&
	     (strlen(object) != strlen(module) + strlen("[]") || !starts_with(object + 1, module))))
		return NULL;
	*start = symbol->address - kernel->shift;
	return symbol->name;
}

const struct location *recorded_kernel_locate(struct recorded_kernel *kernel, uint64_t address,
					      bool is_return_address)
{
	uint64_t inside = address - is_return_address, start = address;
	const struct mapping *extension = address_space_find(kernel->extensions, inside);
	uint64_t key = hash_add(hash_add(hash_add(0, address), is_return_address),
				extension ? extension->path->shared.hash : 0);
	const struct location *location = map_get(&kernel->locations, key);
	const char *object = extension ? extension->path->text : NULL;
	struct location_name name = { 0 };

	if (location)
		return location;
	if (object && *object != '[') {
		name.symbol = object;
		start = extension->start;
		object = "[bpf]";
	} else {
		name.symbol = find_symbol(kernel, inside, object, &start);
	}
	location = location_alloc_named(&(struct location){ .object = object ?: "[kernel]",
							    .offset = address,
							    .kernel = true,
							    .name_count = 1,
							    .names = &name,
							    .symbol_offset = address - start });
	map_put(&kernel->locations, key, (void *)location);
	return location;
}
