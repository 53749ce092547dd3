/* The thread that gives locations their names. */
#pragma once

#include "src/callchain/object.h"
#include <ttop/base/notifier.h>
#include <ttop/callchain/location.h>

/* It holds references to its location and its object, and counts as an expected read. */
struct request {
	struct location *location;
	struct object *object;
	uint64_t address; /* as the object's own tables have it */
	enum site_kind kind;
	bool in_call; /* @address is one less than the location's, to lie within the call */
};

struct request_list {
	VECTOR_FIELDS(struct request);
};

struct namer;

/* @notifier outlives the namer. @on_named gets its context. */
struct namer *namer_alloc(const struct notifier *notifier, void (*on_named)(void *context),
			  const char *vmlinux, bool debuginfod);
/* Empties @requests. */
void namer_submit(struct namer *namer, struct request_list *requests);
/* These two are for any thread; see symbols_fetch_debug_file(). */
void namer_fetch_debug_file(struct namer *namer, const struct location *location);
unsigned int namer_renamings(struct namer *namer);
/* What is still waiting, there or in @requests, is named as unknown. */
void namer_free(struct namer *namer, struct request_list *requests);
