/* The thread that opens files and reads their unwind tables, so that capture need not. */
#pragma once

#include "object.h"

struct loader;

/* @on_loaded, which may be NULL, is called on the loader's thread after each load. */
struct loader *loader_alloc(void (*on_loaded)(void *context), void *context);
void loader_free(struct loader *loader);
/* Only while the object's load is idle. */
void loader_start(struct loader *loader, struct object *object);
/* Returns when the object's load no longer runs. */
void loader_wait(struct loader *loader, const struct object *object);
