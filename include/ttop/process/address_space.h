/* What a process has mapped where, as of the event at hand. For use in capture. */
#pragma once

#include <ttop/process/mapping.h>

struct address_space;
struct mapped_files;

struct address_space *address_space_alloc(struct mapped_files *files, pid_t pid);
struct address_space *address_space_fork(const struct address_space *parent, pid_t pid);
/* A copy that stays as it is. It takes constant time. */
struct address_space *address_space_snapshot(const struct address_space *space);
void address_space_free(struct address_space *space);

/* Forgets all mappings. */
void address_space_exec(struct address_space *space, uint64_t time_ns);
/* Lets its files be released. The mappings stay, for the records that follow an exit. */
void address_space_exit(struct address_space *space, uint64_t time_ns);
/* Replaces whatever overlaps. */
void address_space_map(struct address_space *space, const struct mapping_record *record);
/* Adds the text of /proc/PID/maps. With @replace it overrules what is known; else it fills gaps. */
void address_space_load(struct address_space *space, const char *maps, bool replace);

/*
 * These are valid until the space changes, and NULL if there is none. The kernel does not report
 * unmapping, so a mapping stays until another replaces it.
 */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* The first that ends above @address. */
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);
/* The last that ends at or below @address. */
const struct mapping *address_space_previous(const struct address_space *space, uint64_t address);

/* Even and not 0. Spaces with equal stamps have the same code at the same addresses. */
uint64_t address_space_stamp(const struct address_space *space);
/* Not 0. While it is the same, so are the space and all its mappings, also those of data. */
uint64_t address_space_version(struct address_space *space);
/* The process's generated code; NULL unless it has mapped anonymous memory or a memfd as code. */
struct mapped_file *address_space_jit(const struct address_space *space);
