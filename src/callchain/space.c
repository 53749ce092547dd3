#include "state.h"
#include <sys/mman.h>

/* Twice what the kernel allows by default. The excess is stale, as unmapping is not reported. */
#define MAPPINGS_MAX 131072
/* How many mappings may lie between a file's code and its data. */
#define DATA_DISTANCE 6

static void hold(const struct mapping *mapping)
{
	shared_get(mapping->path);
	shared_get(mapping->object);
}

static void release(const struct mapping *mapping)
{
	shared_put(mapping->path);
	shared_put(mapping->object);
}

static void restamp(struct symbols *symbols, struct mapping_table *table)
{
	table->stamp = symbols->last_stamp += 2;
}

static struct mapping_table *table_alloc(struct symbols *symbols)
{
	struct mapping_table *table = xnew(struct mapping_table);

	table->users = 1;
	restamp(symbols, table);
	return table;
}

static void table_put(struct mapping_table *table)
{
	if (--table->users)
		return;
	vector_for_each(mapping, table)
		release(mapping);
	vector_free(table);
	free(table);
}

static struct mapping_table *table_to_change(struct address_space *space)
{
	struct mapping_table *old = space->table;

	if (old->users > 1) {
		space->table = table_alloc(space->symbols);
		vector_reserve(space->table, old->count + 1);
		vector_for_each(mapping, old) {
			hold(mapping);
			vector_push(space->table, *mapping);
		}
		table_put(old);
	}
	return space->table;
}

struct address_space *address_space_alloc(struct symbols *symbols, pid_t pid)
{
	struct address_space *space = xnew(struct address_space);

	*space = (struct address_space){ symbols, { { pid } }, table_alloc(symbols) };
	return space;
}

struct address_space *address_space_fork(const struct address_space *parent, pid_t pid)
{
	struct address_space *space = xnew(struct address_space);
	const pid_t *above = parent->lineage.pids;

	*space = (struct address_space){ parent->symbols,
					 { { pid, above[0], above[1], above[2] } },
					 parent->table };
	space->table->users++;
	return space;
}

void address_space_free(struct address_space *space)
{
	if (!space)
		return;
	table_put(space->table);
	shared_put(space->jit);
	free(space);
}

void address_space_exec(struct address_space *space)
{
	table_put(space->table);
	shared_put(space->jit);
	space->table = table_alloc(space->symbols);
	space->jit = NULL;
}

/* The index of the first mapping that ends above @address. */
static size_t first_above(const struct mapping_table *table, uint64_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	const struct mapping_table *table = space->table;
	size_t at = first_above(table, address);

	return at < table->count && table->items[at].start <= address ? &table->items[at] : NULL;
}

const struct mapping *address_space_mappings(const struct address_space *space, size_t *count)
{
	*count = space->table->count;
	return space->table->items;
}

/* The part of @whole between @start and @end, with references of its own. */
static struct mapping part_of(const struct mapping *whole, uint64_t start, uint64_t end)
{
	struct mapping part = *whole;
	const char *path = whole->path->text;

	if (whole->object || (path[0] == '/' && path[1] != '/'))
		part.file_offset += start - whole->start;
	part.start = start;
	part.end = end;
	hold(&part);
	return part;
}

static void forget_anonymous(struct mapping_table *table)
{
	size_t kept = 0;

	vector_for_each(mapping, table) {
		bool is_file = mapping->object && mapping->object->kind == OBJECT_FILE;

		if ((is_file && kept < MAPPINGS_MAX / 2) ||
		    (mapping->object && kept < MAPPINGS_MAX / 4))
			table->items[kept++] = *mapping;
		else
			release(mapping);
	}
	table->count = kept;
}

static void insert(struct address_space *space, const struct mapping *whole, uint64_t start,
		   uint64_t end)
{
	struct mapping_table *table = table_to_change(space);
	bool changes_code = whole->object || table->count >= MAPPINGS_MAX;

	if (table->count >= MAPPINGS_MAX)
		forget_anonymous(table);
	vector_reserve(table, table->count + 2);

	size_t first = first_above(table, start), last = first, count = 0;
	struct mapping *items = table->items, parts[3];

	while (last < table->count && items[last].start < end)
		last++;
	if (first < last && items[first].start < start)
		parts[count++] = part_of(&items[first], items[first].start, start);
	parts[count++] = part_of(whole, start, end);
	if (first < last && items[last - 1].end > end)
		parts[count++] = part_of(&items[last - 1], end, items[last - 1].end);
	for (size_t i = first; i < last; i++) {
		changes_code |= items[i].object != NULL;
		release(&items[i]);
	}
	if (changes_code)
		restamp(space->symbols, table);
	memmove(items + first + count, items + last, (table->count - last) * sizeof(*items));
	memcpy(items + first, parts, count * sizeof(*items));
	table->count = table->count + count - (last - first);
}

/* The caller releases it. */
static struct mapping mapping_from(struct address_space *space, const struct mapping_record *record)
{
	struct mapping mapping = { .start = record->start,
				   .end = record->start + record->length,
				   .file_offset = record->file_offset,
				   .protection = record->protection };
	struct mapping_record named = *record;

	if (!named.path || !*named.path)
		named.path = "//anon";
	if (record->protection & PROT_EXEC) {
		struct object *object = object_for_mapping(space->symbols, &space->lineage, &named);

		if (!object && !space->jit)
			space->jit =
				shared_get(object_for_jit(space->symbols, space->lineage.pids[0]));
		mapping.object = shared_get(object ? object : space->jit);
		mapping.object->unused_since = 0;
	}
	mapping.path = string_alloc(named.path, strlen(named.path));
	return mapping;
}

static bool is_sound(const struct mapping_record *record)
{
	return record->start + record->length > record->start;
}

void address_space_map(struct address_space *space, const struct mapping_record *record)
{
	if (!is_sound(record))
		return;

	struct mapping mapping = mapping_from(space, record);

	insert(space, &mapping, mapping.start, mapping.end);
	release(&mapping);
}

static void fill_gaps(struct address_space *space, const struct mapping_record *record)
{
	struct mapping mapping = { 0 };

	for (uint64_t at = record->start, end = at + record->length; at < end;) {
		size_t index = first_above(space->table, at);
		const struct mapping *next =
			index < space->table->count ? &space->table->items[index] : NULL;
		uint64_t gap_end = next ? MIN(next->start, end) : end,
			 resume = next ? next->end : end;

		if (at < gap_end) {
			if (!mapping.path)
				mapping = mapping_from(space, record);
			insert(space, &mapping, at, gap_end);
		}
		at = resume;
	}
	release(&mapping);
}

void address_space_load(struct address_space *space, const char *maps, bool replace)
{
	char *text = xstrdup(maps), *rest = text;

	for (struct mapping_record record; mapping_record_next(&rest, &record);) {
		if (replace)
			address_space_map(space, &record);
		else
			fill_gaps(space, &record);
	}
	free(text);
}

const struct site *address_space_site(struct address_space *space, uint64_t address,
				      bool is_return_address)
{
	const struct mapping *mapping = address_space_find(space, address - is_return_address);
	struct object *object =
		mapping && mapping->object ? mapping->object : space->symbols->nowhere;

	if (mapping && object->kind == OBJECT_FILE)
		address += mapping->file_offset - mapping->start;
	return site_find(space->symbols, object, address,
			 is_return_address ? SITE_RETURN : SITE_INSTRUCTION);
}

const struct location *address_space_locate(struct address_space *space, uint64_t address,
					    bool is_return_address)
{
	return address_space_site(space, address, is_return_address)->location;
}

bool mapping_bias(const struct mapping *mapping, uint64_t *bias)
{
	uint64_t first = mapping->file_offset, last = first + (mapping->end - mapping->start);

	vector_for_each(segment, &mapping->object->image.segments) {
		if (segment->executable && segment->offset < last &&
		    segment->offset + segment->file_size > first) {
			*bias = mapping->start - first + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

const struct location *address_space_locate_data(struct address_space *space, uint64_t address)
{
	const struct mapping_table *table = space->table;
	size_t near = first_above(table, address), end = MIN(near + DATA_DISTANCE, table->count);

	for (size_t i = near - MIN(near, DATA_DISTANCE); i < end; i++) {
		struct object *object = table->items[i].object;
		uint64_t bias;

		if (object && mapping_bias(&table->items[i], &bias) &&
		    image_segment_at(&object->image, address - bias))
			return site_find(space->symbols, object, address - bias, SITE_DATA)
				->location;
	}
	return NULL;
}
