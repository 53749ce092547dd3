#include "stripped_files.h"
#include "src/callchain/unnamed_location.h"
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/debuginfo/elf_names.h>

#define PLACES_BETWEEN_PRUNINGS 1024

struct place {
	struct location *location;
	uint64_t address;
	bool in_call;
};

struct stripped_file {
	struct build_id id;
	const struct string *path;
	struct debug_search search;
	VECTOR(struct place) places;
	bool is_wanted;
	char *debug_path;
};

struct debug_search object_debug_search(const struct object *object)
{
	struct ancestry ancestry = mapped_file_ancestry(object->file);
	struct debug_search search = { target_file_open };

	memcpy(search.roots, ancestry.pids, sizeof(search.roots));
	return search;
}

static uint64_t key_of(const struct build_id *id)
{
	return hash_bytes(id->bytes, id->length);
}

static void forget_places(struct stripped_file *file)
{
	vector_for_each(place, &file->places)
		shared_put(place->location);
	vector_free(&file->places);
}

static void free_file(void *item)
{
	struct stripped_file *file = item;

	forget_places(file);
	shared_put(file->path);
	free(file->debug_path);
	free(file);
}

void stripped_files_free(struct stripped_files *stripped)
{
	map_free(&stripped->by_id, free_file);
	vector_free(&stripped->files);
}

static size_t drop_unused_places(struct stripped_file *file)
{
	size_t kept = 0;

	vector_for_each(place, &file->places) {
		if (atomic_load(&place->location->shared.references) == 1)
			shared_put(place->location);
		else
			file->places.items[kept++] = *place;
	}
	return file->places.count = kept;
}

static void prune(struct stripped_files *stripped)
{
	size_t kept = 0;

	stripped->places = 0;
	vector_for_each(item, &stripped->files) {
		struct stripped_file *file = *item;

		stripped->places += drop_unused_places(file);
		if (file->places.count || file->is_wanted || file->debug_path) {
			stripped->files.items[kept++] = file;
		} else {
			map_remove(&stripped->by_id, key_of(&file->id));
			free_file(file);
		}
	}
	stripped->files.count = kept;
	stripped->places_after_pruning = stripped->places;
}

void stripped_files_add(struct stripped_files *stripped, const struct object *object,
			struct location *location, uint64_t address, bool in_call)
{
	const struct build_id *id = &object->image.build_id;

	if (!id->length)
		return;
	if (stripped->places++ > 2 * stripped->places_after_pruning + PLACES_BETWEEN_PRUNINGS)
		prune(stripped);

	struct stripped_file *file = map_get(&stripped->by_id, key_of(id));

	if (!file) {
		file = xnew(struct stripped_file);
		file->id = *id;
		file->path = shared_get(object->path);
		file->search = object_debug_search(object);
		map_put(&stripped->by_id, key_of(id), file);
		vector_push(&stripped->files, file);
	}
	vector_push(&file->places, (struct place){ shared_get(location), address, in_call });
}

const char *stripped_files_debug_path(const struct stripped_files *stripped,
				      const struct build_id *id)
{
	const struct stripped_file *file = map_get(&stripped->by_id, key_of(id));

	return file ? file->debug_path : NULL;
}

struct stripped_file *stripped_files_find(const struct stripped_files *stripped,
					  const struct location *location)
{
	vector_for_each(file, &stripped->files)
		vector_for_each(place, &(*file)->places)
			if (place->location == location)
				return *file;
	return NULL;
}

static void tell(const struct stripped_file *file, const struct notifier *notifier,
		 const char *news)
{
	struct buffer name = { 0 };

	escape_c_string(&name, path_basename(file->path->text));
	notify(notifier, "the debug file of %s %s", buffer_text(&name), news);
	buffer_free(&name);
}

/* The program itself may be gone by now, and its debug file has all that names take. */
static void rename_places(struct stripped_file *file, struct elf_file *debug,
			  const struct notifier *notifier)
{
	vector_for_each(place, &file->places) {
		struct naming naming = { 0 };

		elf_file_name_code(debug, place->address, &naming);
		naming.symbol_offset += place->in_call;
		location_rename(place->location, &naming);
	}
	forget_places(file);
	tell(file, notifier, "has given its frames their names");
}

bool stripped_file_try_installed(struct stripped_file *file, const struct notifier *notifier)
{
	struct elf_file *debug = debug_file_open(&file->id, NULL, &file->search);

	if (debug)
		rename_places(file, debug, notifier);
	elf_file_close(debug);
	return debug;
}

void stripped_file_want(struct stripped_file *file, struct debuginfod *client)
{
	debuginfod_forget_failure(client, &file->id);
	file->is_wanted = true;
}

static bool collect(struct stripped_file *file, struct debuginfod *client,
		    const struct notifier *notifier)
{
	const char *path, *name = path_basename(file->path->text);

	if (!debuginfod_fetch(client, &file->id, name, &path) || !path)
		return false;

	struct elf_file *debug = debug_file_open(&file->id, path, &file->search);
	bool is_whole = debug && debuginfod_fetch_common(client, debug, name);

	file->is_wanted = debug && !is_whole;
	if (is_whole) {
		free(file->debug_path);
		file->debug_path = xstrdup(path);
		rename_places(file, debug, notifier);
	} else if (!debug) {
		tell(file, notifier, "from the server is damaged, or of another build");
	}
	elf_file_close(debug);
	return is_whole;
}

bool stripped_files_collect(struct stripped_files *stripped, struct debuginfod *client,
			    const struct notifier *notifier)
{
	bool any = false;

	vector_for_each(file, &stripped->files)
		any |= (*file)->is_wanted && collect(*file, client, notifier);
	return any;
}
