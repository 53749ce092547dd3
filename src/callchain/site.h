/*
 * Capture's cache of places in code. A function that needs a file to be read starts the loader,
 * sets @symbols->awaited, and returns NULL or false.
 */
#pragma once

#include "loader.h"
#include "names/kernel_modules.h"
#include "names/namer.h"
#include "python/state.h"
#include <ttop/arch/code_frame.h>
#include <ttop/process/address_space.h>

/* All that capture needs to know of one place in an object. Valid until symbols_collect(). */
struct site {
	struct location *location;
	struct rule rule;
	/* What guess.c has read in the code, on first need. */
	struct {
		bool has_frame, follows_call;
		struct code_frame frame;
	} code;
	struct saved_register saves[];
};

#define RECENT_SITES 4096

/* Spares a repeated frame the search for its mapping and its site. */
struct recent_site {
	uint64_t address;
	uint64_t tag; /* its address space's stamp, plus 1 for a return address */
	const struct site *site;
};

struct symbols {
	struct notifier notifier;
	void (*on_jvm)(void *context); /* with the notifier's context */
	struct mapped_files *files;
	struct loader *loader;
	struct namer *namer;
	VECTOR(struct object *) objects;
	struct map objects_by_file;
	struct object *kernel, *nowhere;
	struct object *awaited;
	size_t site_count, objects_after_sweep;
	uint64_t swept_at;
	uint64_t handled_ns;	     /* the events that are yet to be unwound are later */
	struct map unsupported_jvms; /* by the hash of their paths; each has had its notice */
	struct kernel_modules modules;
	struct request_list requests; /* of this round */
	struct python python;
	bool recent_is_stale;
	struct recent_site recent[RECENT_SITES];
	struct known_walks *known_walks;
};

const struct site *site_in_space(struct symbols *symbols, const struct address_space *space,
				 uint64_t address, bool is_return_address);

/* Also NULL if @mapping is NULL or holds no code. */
struct object *object_of_mapping(struct symbols *symbols, const struct address_space *space,
				 const struct mapping *mapping);
/* When it returns true, @object has its tables unless it is unreadable. */
bool object_prepare_tables(struct symbols *symbols, struct object *object);
/* Sets @fd as mapped_file_begin() would. */
bool object_begin_reading(struct symbols *symbols, struct object *object, int *fd);
/* What to add to the addresses of the mapping's file to get those in the process. */
bool mapping_bias(const struct mapping *mapping, const struct object *object, uint64_t *bias);
