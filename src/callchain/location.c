#include "unnamed_location.h"
#include <ttop/base/hash.h>
#include <ttop/base/memory.h>

/* The store charges for a location before its names exist. */
#define TYPICAL_NAMES_BYTES 160

struct owned_location {
	struct location location;
	const struct string *object;
};

static void free_names(const struct location_name *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free((char *)names[i].symbol);
		free((char *)names[i].file);
	}
}

static void destroy(struct shared *shared)
{
	struct owned_location *owned = (struct owned_location *)shared;

	free_names(owned->location.names, owned->location.name_count);
	free((void *)owned->location.names);
	free((void *)owned->location.code);
	shared_put(atomic_load(&owned->location.renamed));
	shared_put(owned->object);
	free(owned);
}

struct location *location_alloc(const struct string *object, uint64_t offset, uint64_t hash,
				bool kernel)
{
	struct owned_location *owned = shared_alloc(sizeof(*owned), hash, destroy);

	owned->object = shared_get(object);
	owned->location.shared.bytes += TYPICAL_NAMES_BYTES;
	owned->location.object = string_text(object);
	owned->location.offset = offset;
	owned->location.kernel = kernel;
	return &owned->location;
}

/* Takes over @names, of which there is at least one. */
static void publish(struct location *location, struct location_name *names, size_t count)
{
	for (size_t i = 0; i + 1 < count; i++)
		names[i].inlined = true;
	location->names = names;
	location->name_count = (uint32_t)count;
	atomic_store_explicit(&location->named, true, memory_order_release);
}

void location_publish(struct location *location, struct naming *naming, struct location_code *code)
{
	size_t count = naming && naming->count ? naming->count : 1;
	struct location_name *names = xcalloc(count, sizeof(*names));

	if (naming) {
		memcpy(names, naming->names, naming->count * sizeof(*names));
		location->symbol_offset = naming->symbol_offset;
	}
	location->code = code;
	publish(location, names, count);
}

const struct location *location_alloc_named(const struct location *model)
{
	const struct string *object =
		model->object ? string_alloc(model->object, strlen(model->object)) : NULL;
	struct location *location = location_alloc(object, model->offset, 0, model->kernel);
	size_t count = MAX(model->name_count, 1), bytes = object ? object->shared.bytes : 0;
	struct location_name *names = xcalloc(count, sizeof(*names));
	uint64_t hash = hash_add(hash_text(model->object), model->offset + model->language);

	for (size_t i = 0; i < model->name_count; i++) {
		const struct location_name *name = &model->names[i];

		names[i] = (struct location_name){ name_copy(name->symbol), name_copy(name->file),
						   name->line, name->inlined };
		hash = hash_add(hash_add(hash, hash_text(name->symbol)), name->line);
		hash = hash_add(hash, hash_text(name->file));
		bytes += sizeof(*name) + (names[i].symbol ? strlen(names[i].symbol) : 0) +
			 (names[i].file ? strlen(names[i].file) : 0);
	}
	if (model->code) {
		size_t size = sizeof(*model->code) + model->code->size;

		location->code = memcpy(xmalloc(size), model->code, size);
		bytes += size;
	}
	location->shared.hash = hash;
	location->shared.bytes += (uint32_t)MIN(bytes, UINT32_MAX / 2);
	location->symbol_offset = model->symbol_offset;
	location->language = model->language;
	publish(location, names, count);
	shared_put(object);
	return location;
}

void location_rename(struct location *location, struct naming *naming)
{
	struct location model = { .object = location->object,
				  .offset = location->offset,
				  .name_count = location->name_count,
				  .names = location->names,
				  .symbol_offset = location->symbol_offset,
				  .code = location->code };

	if (naming->count && naming->names[naming->count - 1].symbol) {
		model.name_count = (uint32_t)naming->count;
		model.names = naming->names;
		model.symbol_offset = naming->symbol_offset;
	}
	atomic_store_explicit(&location->renamed, location_alloc_named(&model),
			      memory_order_release);
	free_names(naming->names, naming->count);
}

const struct location *location_alloc_in_language(enum language language, const char *runtime,
						  const struct location_name *names, size_t count)
{
	return location_alloc_named(&(struct location){ .object = runtime,
							.language = (uint8_t)language,
							.names = names,
							.name_count = (uint32_t)count });
}

const char *language_name(enum language language)
{
	static const char *const names[LANGUAGE_COUNT] = {
		[LANGUAGE_PYTHON] = "python", [LANGUAGE_JAVA] = "java"
	};

	return names[language];
}
