/* The thread that gives locations their names. */
#pragma once

#include "object.h"
#include <ttop/callchain/symbols.h>

/* It holds a reference to its location and its object. */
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

struct namer *namer_alloc(const struct symbols_options *options);
/* Empties @requests. */
void namer_submit(struct namer *namer, struct request_list *requests);
/* What is still waiting, there or in @requests, is named as unknown. */
void namer_free(struct namer *namer, struct request_list *requests);

const struct symbols_options *namer_options(const struct namer *namer);
void symbols_notice(const struct symbols_options *options, const char *format, ...) PRINTF_LIKE(2);
