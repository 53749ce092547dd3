/* The types of a run's events. Any thread. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/event/event.h>

struct engine;

/* A copy of @model, names included, that lives as long as the engine. */
const struct event_type *engine_add_type(struct engine *engine, const struct event_type *model);

/* Adds the names that a filter can use with the types so far. */
void engine_list_fields(struct engine *engine, struct name_list *names);
