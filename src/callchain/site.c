#include "site.h"
#include "names/perf_map.h"
#include "unnamed_location.h"
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/callchain/locate.h>

/* How many mappings may lie between a file's code and its data. */
#define DATA_DISTANCE 6

static void take_load(struct object *object)
{
	if (object->load.state == LOAD_DONE)
		object_finish_load(object);
}

/* Returns false, for its callers to pass on. */
static bool await_load(struct symbols *symbols, struct object *object)
{
	if (object->load.state == LOAD_IDLE)
		loader_start(symbols->loader, object);
	symbols->awaited = object;
	return false;
}

bool object_prepare_tables(struct symbols *symbols, struct object *object)
{
	take_load(object);
	object->tables_idle_since = 0;
	return object->tables || object->is_unreadable || await_load(symbols, object);
}

bool object_begin_reading(struct symbols *symbols, struct object *object, int *fd)
{
	take_load(object);
	*fd = object->is_unreadable ? -1 : mapped_file_try_begin(object->file);
	return *fd >= 0 || object->is_unreadable || await_load(symbols, object);
}

static struct object *object_of_file(struct symbols *symbols, struct mapped_file *file)
{
	struct object *object = map_get(&symbols->objects_by_file, (uintptr_t)file);

	if (!object) {
		object = object_alloc(file->kind == MAPPED_JIT ? OBJECT_JIT : OBJECT_FILE, file);
		map_put(&symbols->objects_by_file, (uintptr_t)file, object);
		vector_push(&symbols->objects, object);
	}
	object->unused_since = 0;
	return object;
}

struct object *object_of_mapping(struct symbols *symbols, const struct address_space *space,
				 const struct mapping *mapping)
{
	if (!mapping || !mapping->file)
		return NULL;

	struct object *object = object_of_file(symbols, mapping->file);

	if (!object->has_image && !object_prepare_tables(symbols, object))
		return NULL;
	/* Some compilers map their code twice, from a memfd. */
	if (object->image.abi == ABI_NONE && address_space_jit(space) &&
	    starts_with(object->path->text, "/memfd:"))
		return object_of_file(symbols, address_space_jit(space));
	return object;
}

bool mapping_bias(const struct mapping *mapping, const struct object *object, uint64_t *bias)
{
	uint64_t first = mapping->file_offset, last = first + (mapping->end - mapping->start);

	vector_for_each(segment, &object->image.segments) {
		if (segment->executable && segment->offset < last &&
		    segment->offset + segment->file_size > first) {
			*bias = mapping->start - first + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

/* Fills in @rule, and moves @request to where its names are. False while a file is being read. */
static bool find_rule(struct symbols *symbols, struct object *object, struct request *request,
		      struct rule *rule, struct saved_register *saves)
{
	int fd = -1;

	if (!object_prepare_tables(symbols, object) ||
	    (object->image.abi == ABI_ARM64 && !object_begin_reading(symbols, object, &fd)))
		return false;
	if (object->tables)
		unwind_tables_find(object->tables, fd, request->address, request->in_call, rule,
				   saves);
	if (fd >= 0)
		mapped_file_end(object->file);
	/* A handler returns to the trampoline's first instruction, which no call precedes. */
	if (rule->signal_frame && request->in_call) {
		request->address++;
		request->in_call = false;
	}
	return true;
}

/* @offset is an address for data and where there is no file. */
static struct site *site_create(struct symbols *symbols, struct object *object, uint64_t offset,
				enum site_kind kind, uint64_t key)
{
	struct request request = { .address = offset - (kind == SITE_RETURN),
				   .kind = kind,
				   .in_call = kind == SITE_RETURN };
	struct rule rule = { .kind = RULE_UNKNOWN };
	struct saved_register saves[REGISTERS_MAX];
	bool kernel = object->kind == OBJECT_KERNEL, nameable = object->kind != OBJECT_NOWHERE;
	const struct string *module = kernel ? kernel_module_at(&symbols->modules, offset) : NULL;

	if (object->kind == OBJECT_JIT && !object->sites.count)
		object->perf_map_size = perf_map_size(object->file);
	if (kind == SITE_DATA) {
		const struct segment *segment = image_segment_at(&object->image, offset);

		offset += segment->offset - segment->address;
	} else if (object->kind == OBJECT_FILE) {
		nameable = object->image.abi != ABI_NONE &&
			   image_address_of(&object->image, request.address, &request.address);
		if (nameable && !find_rule(symbols, object, &request, &rule, saves))
			return NULL;
	}

	struct site *site = xmalloc(sizeof(*site) + rule.save_count * sizeof(*saves));

	*site = (struct site){ .rule = rule };
	memcpy(site->saves, saves, rule.save_count * sizeof(*saves));
	nameable &= !object->is_unreadable;
	site->location = location_alloc(
		module ? module : object->path, offset,
		hash_add(hash_add(object->content_hash, object->perf_map_size + nameable), key),
		kernel);
	site->location->inode = object->file ? object->file->inode : 0;
	if (request.address - object->python.loop_start < object->python.loop_size)
		site->location->runs_python = symbols->python.has_seen_loop = true;
	map_put(&object->sites, key, site);
	symbols->site_count++;
	if (!nameable) {
		location_publish(site->location, NULL, NULL);
		return site;
	}
	request.location = shared_get(site->location);
	request.object = shared_get(object);
	if (object->file)
		mapped_file_expect_reads(object->file, 1);
	vector_push(&symbols->requests, request);
	return site;
}

static const struct site *site_find(struct symbols *symbols, struct object *object, uint64_t offset,
				    enum site_kind kind)
{
	uint64_t key = offset << 2 | kind;

	return map_get(&object->sites, key) ?: site_create(symbols, object, offset, kind, key);
}

const struct site *site_in_space(struct symbols *symbols, const struct address_space *space,
				 uint64_t address, bool is_return_address)
{
	const struct mapping *mapping = address_space_find(space, address - is_return_address);
	struct object *object = mapping && mapping->file ?
					object_of_mapping(symbols, space, mapping) :
					symbols->nowhere;

	if (!object)
		return NULL;
	if (mapping && object->kind == OBJECT_FILE)
		address += mapping->file_offset - mapping->start;
	return site_find(symbols, object, address,
			 is_return_address ? SITE_RETURN : SITE_INSTRUCTION);
}

const struct location *location_in_kernel(struct symbols *symbols, uint64_t address,
					  bool is_return_address)
{
	return site_find(symbols, symbols->kernel, address,
			 is_return_address ? SITE_RETURN : SITE_INSTRUCTION)
		->location;
}

const struct location *location_of_code(struct symbols *symbols, const struct address_space *space,
					uint64_t address, bool is_return_address)
{
	const struct site *site;

	while (!(site = site_in_space(symbols, space, address, is_return_address)))
		loader_wait(symbols->loader, symbols->awaited);
	return site->location;
}

static const struct location *variable_of(struct symbols *symbols,
					  const struct address_space *space,
					  const struct mapping *code, uint64_t address)
{
	struct object *object;
	uint64_t bias;

	while (!(object = object_of_mapping(symbols, space, code)))
		loader_wait(symbols->loader, symbols->awaited);
	if (!mapping_bias(code, object, &bias) || !image_segment_at(&object->image, address - bias))
		return NULL;
	return site_find(symbols, object, address - bias, SITE_DATA)->location;
}

/*
 * A variable lies in a mapping of its own file, or in the anonymous one that follows directly. No
 * other file is opened for it.
 */
const struct location *location_of_data(struct symbols *symbols, const struct address_space *space,
					uint64_t address)
{
	const struct mapping *data = address_space_find(space, address);

	if (data && (data->path->text[0] != '/' || data->path->text[1] == '/')) {
		const struct mapping *before = address_space_previous(space, data->start);

		data = before && before->end == data->start ? before : NULL;
	}
	for (int upward = 0; data && upward < 2; upward++) {
		const struct mapping *near = data;

		for (int i = 0; near && i < DATA_DISTANCE; i++) {
			const struct location *variable =
				near->file && !strcmp(near->path->text, data->path->text) ?
					variable_of(symbols, space, near, address) :
					NULL;

			if (variable)
				return variable;
			near = upward ? address_space_next(space, near->end) :
					address_space_previous(space, near->start);
		}
	}
	return NULL;
}
