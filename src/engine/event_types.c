#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/engine/event_types.h>
#include <ttop/event/filter.h>

#include "engine_private.h"

struct event_types {
	pthread_mutex_t lock;
	VECTOR(struct event_type *) all;
};

struct event_types *event_types_alloc(void)
{
	struct event_types *types = xnew(struct event_types);

	pthread_mutex_init(&types->lock, NULL);
	return types;
}

void event_types_free(struct event_types *types)
{
	vector_for_each(type, &types->all)
		event_type_free(*type);
	vector_free(&types->all);
	free(types);
}

const struct event_type *engine_add_type(struct engine *engine, const struct event_type *model)
{
	pthread_mutex_lock(&engine->types->lock);

	struct event_type *type = event_type_copy(model, (uint32_t)engine->types->all.count);

	vector_push(&engine->types->all, type);
	pthread_mutex_unlock(&engine->types->lock);
	return type;
}

void engine_list_fields(struct engine *engine, struct name_list *names)
{
	struct map listed = { 0 };

	filter_list_common_fields(names);
	vector_for_each(name, names)
		map_put(&listed, hash_text(*name), engine);
	pthread_mutex_lock(&engine->types->lock);
	vector_for_each(type, &engine->types->all)
		for (size_t i = 0; i < (*type)->field_count; i++)
			if (!map_put(&listed, hash_text((*type)->fields[i].name), engine))
				name_list_add(names, (*type)->fields[i].name);
	pthread_mutex_unlock(&engine->types->lock);
	map_free(&listed, NULL);
}
