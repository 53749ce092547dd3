/* The capture side's state. It needs the capture lock. */
#pragma once

#include "namer.h"
#include "object.h"

struct kernel_module {
	uint64_t start, size;
	const struct string *name; /* in brackets */
};

#define RECENT_SITES 4096

/* Spares a repeated frame the search for its mapping and its site. */
struct recent_site {
	uint64_t address;
	uint64_t tag; /* its mapping table's stamp, plus 1 for a return address */
	const struct site *site;
};

struct symbols {
	VECTOR(struct object *) objects;
	struct map objects_by_key;
	struct object *kernel, *nowhere;
	uint64_t compat_vdso_key; /* of the latest that could be read */
	size_t site_count;
	size_t objects_max; /* each may hold a descriptor */
	size_t objects_after_sweep;
	uint64_t swept_at, jit_serial;
	bool told_of_descriptors, told_of_silence;
	VECTOR(struct kernel_module) modules;
	uint64_t modules_read_at;
	struct request_list requests; /* of this round */
	struct namer *namer;
	struct unw_addr_space *libunwind;
	uint64_t last_stamp;
	bool recent_is_stale;
	struct recent_site recent[RECENT_SITES];
};

struct mapping_table {
	VECTOR_FIELDS(struct mapping);
	uint64_t stamp; /* even, and new whenever its code changes */
	size_t users;	/* a child shares its parent's until one of them changes it */
};

struct address_space {
	struct symbols *symbols;
	struct lineage lineage;
	struct mapping_table *table;
	struct object *jit;
};

const struct site *address_space_site(struct address_space *space, uint64_t address,
				      bool is_return_address);
/* What to add to the addresses of the mapping's file to get those in the process. */
bool mapping_bias(const struct mapping *mapping, uint64_t *bias);
