/* Joins the parts of callchain/, and frees what is no longer wanted. */
#include "java/detect.h"
#include "names/perf_map.h"
#include "python/python.h"
#include "site.h"
#include "unwind/known_walks.h"
#include <ttop/base/units.h>
#include <ttop/callchain/symbols.h>
#include <ttop/debuginfo/sandbox.h>
#include <ttop/process/mapped_files.h>

#define SITES_MAX 100000
#define SWEEP_INTERVAL NS_PER_S
/* The next process is likely to map the same file. Only memory is kept for it. */
#define UNUSED_OBJECT_LIFE (5 * NS_PER_S)
#define IDLE_TABLES_LIFE (15 * NS_PER_S)
#define OBJECTS_BETWEEN_SWEEPS 64

static void on_code_file(void *context, const char *path)
{
	struct symbols *symbols = context;

	if (symbols->on_jvm && is_jvm_library(path))
		symbols->on_jvm(symbols->notifier.context);
}

struct symbols *symbols_alloc(const struct symbols_options *options)
{
	struct symbols *symbols = xnew(struct symbols);

	symbols->notifier = (struct notifier){ options->on_notice, options->context };
	sandbox_add_notifier(&symbols->notifier);
	symbols->files = mapped_files_alloc(&symbols->notifier);
	symbols->on_jvm = options->on_jvm;
	symbols->known_walks = xnew(struct known_walks);
	mapped_files_observe(symbols->files, on_code_file, symbols);
	symbols->loader = loader_alloc(options->on_loaded, options->context);
	symbols->namer = namer_alloc(&symbols->notifier, options->on_named, options->vmlinux,
				     options->debuginfod);
	symbols->kernel = object_alloc(OBJECT_KERNEL, NULL);
	symbols->kernel->path = string_alloc("[kernel]", strlen("[kernel]"));
	symbols->nowhere = object_alloc(OBJECT_NOWHERE, NULL);
	vector_push(&symbols->objects, symbols->kernel);
	vector_push(&symbols->objects, symbols->nowhere);
	return symbols;
}

struct mapped_files *symbols_files(struct symbols *symbols)
{
	return symbols->files;
}

void symbols_want_user_code(struct symbols *symbols)
{
	mapped_files_enable(symbols->files);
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

static void drop_object(struct symbols *symbols, struct object *object)
{
	map_remove(&symbols->objects_by_file, (uintptr_t)object->file);
	forget_sites(symbols, object);
	jvm_free(object->jvm);
	shared_put(object);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	known_walks_forget(symbols->known_walks);
	free(symbols->known_walks);
	loader_free(symbols->loader);
	namer_free(symbols->namer, &symbols->requests);
	vector_for_each(object, &symbols->objects)
		drop_object(symbols, *object);
	mapped_files_free(symbols->files);
	kernel_modules_free(&symbols->modules);
	sandbox_remove_notifier(&symbols->notifier);
	python_free(&symbols->python);
	vector_free(&symbols->objects);
	vector_free(&symbols->requests);
	map_free(&symbols->objects_by_file, NULL);
	map_free(&symbols->unsupported_jvms, NULL);
	free(symbols);
}

/* Starts the clock at @since if it stands, and tells whether it has run for longer than @life. */
static bool has_expired(uint64_t *since, uint64_t now, uint64_t life)
{
	if (!*since)
		*since = now;
	return now - *since > life;
}

static bool is_unused(struct object *object, uint64_t now, uint64_t life)
{
	if (object->file && object->shared.references == 1 && !mapped_file_is_mapped(object->file))
		return has_expired(&object->unused_since, now, life);
	object->unused_since = 0;
	return false;
}

static void sweep(struct symbols *symbols, uint64_t now, bool crowded)
{
	bool too_many_sites = symbols->site_count > SITES_MAX;
	size_t kept = 0;

	vector_for_each(item, &symbols->objects) {
		struct object *object = *item;

		if (is_unused(object, now, crowded ? 0 : UNUSED_OBJECT_LIFE)) {
			drop_object(symbols, object);
			continue;
		}
		/* A lease ends, and a file system answers again. */
		if (too_many_sites || object->is_unreadable)
			forget_sites(symbols, object);
		object->is_unreadable = false;
		/* Names never change, so a map that has grown takes new locations and hashes. */
		if (object->kind == OBJECT_JIT && object->sites.count &&
		    perf_map_size(object->file) != object->perf_map_size)
			forget_sites(symbols, object);
		if (object->jvm)
			jvm_collect(object->jvm, now);
		if (object->tables && object->load.state == LOAD_IDLE &&
		    has_expired(&object->tables_idle_since, now, IDLE_TABLES_LIFE)) {
			unwind_tables_free(object->tables);
			object->tables = NULL;
		}
		symbols->objects.items[kept++] = object;
	}
	symbols->objects.count = symbols->objects_after_sweep = kept;
	symbols->swept_at = now;
	if (symbols->recent_is_stale) {
		memset(symbols->recent, 0, sizeof(symbols->recent));
		known_walks_forget(symbols->known_walks);
	}
	symbols->recent_is_stale = false;
}

void symbols_collect(struct symbols *symbols, uint64_t handled_ns)
{
	bool crowded =
		symbols->objects.count > symbols->objects_after_sweep + OBJECTS_BETWEEN_SWEEPS;
	uint64_t now = monotonic_ns();

	symbols->handled_ns = handled_ns;
	if (symbols->requests.count)
		namer_submit(symbols->namer, &symbols->requests);
	if (crowded || symbols->site_count > SITES_MAX || now - symbols->swept_at > SWEEP_INTERVAL)
		sweep(symbols, now, crowded);
	known_walks_collect(symbols->known_walks);
	python_frames_collect(&symbols->python.frames);
	mapped_files_collect(symbols->files, handled_ns);
}

void symbols_fetch_debug_file(struct symbols *symbols, const struct location *location)
{
	namer_fetch_debug_file(symbols->namer, location);
}

unsigned int symbols_renamings(struct symbols *symbols)
{
	return namer_renamings(symbols->namer);
}
