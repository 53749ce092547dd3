/* What a process has mapped where, as of the event at hand. Needs the capture lock. */
#pragma once

#include <sys/types.h>
#include <ttop/callchain/location.h>
#include <ttop/process/target_file.h>

struct mapping {
	uint64_t start, end, file_offset;
	const struct string *path; /* never NULL; "//anon" for anonymous memory */
	uint32_t protection;
	struct object *object; /* private to symbols/ */
};

struct address_space;

struct address_space *address_space_alloc(struct symbols *symbols, pid_t pid);
struct address_space *address_space_fork(const struct address_space *parent, pid_t pid);
void address_space_free(struct address_space *space);

/* Forgets all mappings. */
void address_space_exec(struct address_space *space);
/* Replaces whatever overlaps. */
void address_space_map(struct address_space *space, const struct mapping_record *record);
/* Adds the text of /proc/PID/maps. With @replace it overrules what is known; else it fills gaps. */
void address_space_load(struct address_space *space, const char *maps, bool replace);

/* Never NULL. Valid for as long as location_in_kernel()'s result. */
const struct location *address_space_locate(struct address_space *space, uint64_t address,
					    bool is_return_address);
/* The variable at @address, in a program or library: its symbol is the name. NULL elsewhere. */
const struct location *address_space_locate_data(struct address_space *space, uint64_t address);

/*
 * These are valid until the space changes. The kernel does not report unmapping, so a mapping stays
 * until another replaces it.
 */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* In order of address. */
const struct mapping *address_space_mappings(const struct address_space *space, size_t *count);
