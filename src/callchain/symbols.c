/* Makes sites on demand, and lets go of what is no longer wanted. */
#include "naming.h"
#include "perf_map.h"
#include "remote.h"
#include "src/debuginfo/cursor.h"
#include "state.h"
#include <sys/resource.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>

#define SITES_MAX 100000
#define OBJECTS_MAX 16384
#define SWEEP_INTERVAL NS_PER_S
/* An open file keeps its filesystem busy, but the next process is likely to map it again. */
#define UNUSED_OBJECT_LIFE (3 * NS_PER_S)
#define IDLE_TABLES_LIFE (30 * NS_PER_S)
#define OBJECTS_BETWEEN_SWEEPS 64
#define MODULE_LIST_LIFE (2 * NS_PER_S)

struct symbols *symbols_alloc(const struct symbols_options *options)
{
	struct symbols *symbols = xnew(struct symbols);
	struct rlimit limit = { 1024, 1024 };

	getrlimit(RLIMIT_NOFILE, &limit);
	symbols->objects_max = MIN(limit.rlim_cur / 2, OBJECTS_MAX);
	symbols->namer = namer_alloc(options);
	symbols->kernel = shared_get(object_add(symbols, OBJECT_KERNEL, "[kernel]", 1));
	symbols->nowhere = shared_get(object_add(symbols, OBJECT_NOWHERE, NULL, 2));
	return symbols;
}

static void free_site(void *site)
{
	shared_put(((struct site *)site)->location);
	free(site);
}

static void forget_sites(struct symbols *symbols, struct object *object)
{
	symbols->recent_is_stale |= object->sites.count > 0;
	symbols->site_count -= object->sites.count;
	map_free(&object->sites, free_site);
}

static void close_tables(struct object *object)
{
	unwind_tables_close(object->tables);
	object->tables = NULL;
}

static void drop_object(struct symbols *symbols, struct object *object)
{
	if (map_get(&symbols->objects_by_key, object->key) == object)
		map_remove(&symbols->objects_by_key, object->key);
	forget_sites(symbols, object);
	close_tables(object);
	shared_put(object);
}

static void forget_modules(struct symbols *symbols)
{
	vector_for_each(module, &symbols->modules)
		shared_put(module->name);
	vector_free(&symbols->modules);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	namer_free(symbols->namer, &symbols->requests);
	vector_for_each(object, &symbols->objects)
		drop_object(symbols, *object);
	shared_put(symbols->kernel);
	shared_put(symbols->nowhere);
	forget_modules(symbols);
	libunwind_free(symbols->libunwind);
	vector_free(&symbols->objects);
	vector_free(&symbols->requests);
	map_free(&symbols->objects_by_key, NULL);
	free(symbols);
}

/* A line is "NAME SIZE USERS DEPENDENTS STATE ADDRESS". */
static void add_module(struct symbols *symbols, const char *line)
{
	const char *size = strchr(line, ' '), *address = strstr(line, " 0x");

	if (!size || !address)
		return;

	char *name = xasprintf("[%.*s]", (int)(size - line), line);

	vector_push(&symbols->modules,
		    (struct kernel_module){ strtoull(address, NULL, 16), strtoull(size, NULL, 10),
					    string_alloc(name, strlen(name)) });
	free(name);
}

static const struct string *kernel_object_at(struct symbols *symbols, uint64_t address)
{
	const struct kernel_module *nearest = NULL;
	uint64_t now = monotonic_ns();

	if (!symbols->modules_read_at || now - symbols->modules_read_at > MODULE_LIST_LIFE) {
		struct buffer text = { 0 };

		symbols->modules_read_at = now;
		forget_modules(symbols);
		file_read(&text, MIB, "/proc/modules");
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
			add_module(symbols, line);
		buffer_free(&text);
	}
	/* The size includes data, which may lie elsewhere, so the ranges can overlap. */
	vector_for_each(module, &symbols->modules)
		if (address - module->start < module->size &&
		    (!nearest || module->start > nearest->start))
			nearest = module;
	return nearest ? nearest->name : symbols->kernel->path;
}

/* Finds the rule, and the address by which the file knows the place. False if it has none. */
static bool study_file(struct object *object, struct request *request, uint64_t *offset,
		       struct rule *rule, struct saved_register *saves)
{
	if (request->kind == SITE_DATA) {
		const struct segment *segment = image_segment_at(&object->image, *offset);

		*offset += segment->offset - segment->address;
		return true;
	}
	if (object->image.abi == ABI_NONE ||
	    !image_address_of(&object->image, request->address, &request->address))
		return false;
	if (!object->tables)
		object->tables = unwind_tables_open(&object->image);
	object->tables_idle_since = 0;
	unwind_tables_find(object->tables, request->address, request->in_call, rule, saves);
	/* A handler returns to the trampoline's first instruction, which no call precedes. */
	if (rule->signal_frame && request->in_call) {
		request->address++;
		request->in_call = false;
	}
	return true;
}

const struct site *site_create(struct symbols *symbols, struct object *object, uint64_t offset,
			       enum site_kind kind)
{
	struct request request = { .address = offset - (kind == SITE_RETURN),
				   .kind = kind,
				   .in_call = kind == SITE_RETURN };
	struct rule rule = { .kind = RULE_UNKNOWN };
	struct saved_register saves[REGISTERS_MAX];
	uint64_t key = site_key(offset, kind);
	bool kernel = object->kind == OBJECT_KERNEL, nameable = object->kind != OBJECT_NOWHERE;

	if (object->kind == OBJECT_JIT && !object->sites.count)
		object->perf_map_size = perf_map_size(&object->perf_map);
	if (object->kind == OBJECT_FILE && image_answers(&object->image)) {
		nameable = study_file(object, &request, &offset, &rule, saves);
	} else if (object->kind == OBJECT_FILE) {
		object_report_silence(symbols, object->path->text);
		object->was_silent = true;
		nameable = false;
	}

	struct site *site = xmalloc(sizeof(*site) + rule.save_count * sizeof(*saves));

	site->rule = rule;
	memcpy(site->saves, saves, rule.save_count * sizeof(*saves));
	site->location = location_alloc(
		kernel ? kernel_object_at(symbols, offset) : object->path, offset,
		hash_add(hash_add(object->shared.hash, object->perf_map_size + nameable), key),
		kernel);
	map_put(&object->sites, key, site);
	symbols->site_count++;
	if (nameable) {
		request.location = shared_get(site->location);
		request.object = shared_get(object);
		vector_push(&symbols->requests, request);
	} else {
		location_publish(site->location, NULL);
	}
	return site;
}

const struct location *location_in_kernel(struct symbols *symbols, uint64_t address,
					  bool is_return_address)
{
	return site_find(symbols, symbols->kernel, address,
			 is_return_address ? SITE_RETURN : SITE_INSTRUCTION)
		->location;
}

/* Starts the clock at @since if it stands, and tells whether it has run for longer than @life. */
static bool has_expired(uint64_t *since, uint64_t now, uint64_t life)
{
	if (!*since)
		*since = now;
	return now - *since > life;
}

static void sweep(struct symbols *symbols, uint64_t now, bool crowded)
{
	bool too_many_sites = symbols->site_count > SITES_MAX;
	size_t kept = 0;

	vector_for_each(item, &symbols->objects) {
		struct object *object = *item;

		if (atomic_load(&object->shared.references) == 1 &&
		    has_expired(&object->unused_since, now, crowded ? 0 : UNUSED_OBJECT_LIFE)) {
			drop_object(symbols, object);
			continue;
		}
		bool answers_again =
			object->was_silent && !remote_is_silent(object->image.status.st_dev);

		if (too_many_sites || answers_again)
			forget_sites(symbols, object);
		object->was_silent &= !answers_again;
		/* Names never change, so a map that has grown takes new locations and hashes. */
		if (object->kind == OBJECT_JIT && object->sites.count &&
		    perf_map_size(&object->perf_map) != object->perf_map_size)
			forget_sites(symbols, object);
		if (object->tables &&
		    has_expired(&object->tables_idle_since, now, IDLE_TABLES_LIFE))
			close_tables(object);
		symbols->objects.items[kept++] = object;
	}
	symbols->objects.count = symbols->objects_after_sweep = kept;
	symbols->swept_at = now;
	if (symbols->recent_is_stale)
		memset(symbols->recent, 0, sizeof(symbols->recent));
	symbols->recent_is_stale = false;
}

void symbols_collect(struct symbols *symbols)
{
	bool crowded =
		symbols->objects.count > symbols->objects_after_sweep + OBJECTS_BETWEEN_SWEEPS;
	uint64_t now = monotonic_ns();

	if (symbols->requests.count)
		namer_submit(symbols->namer, &symbols->requests);
	if (crowded || symbols->site_count > SITES_MAX || now - symbols->swept_at > SWEEP_INTERVAL)
		sweep(symbols, now, crowded);
}
