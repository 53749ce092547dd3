#include "held_file.h"
#include "mapping_tree.h"
#include <sys/mman.h>
#include <ttop/base/units.h>
#include <ttop/process/address_space.h>
#include <ttop/process/mapped_files.h>

/* Twice what the kernel allows by default. The excess is stale, as unmapping is not reported. */
#define MAPPINGS_MAX 131072

struct address_space {
	struct mapped_files *files;
	struct ancestry ancestry;
	struct mapping_tree *tree;
	uint64_t stamp;
	struct mapped_file *jit;
	uint64_t version;  /* 0 until it is asked for, and after each change */
	bool is_user;	   /* its files count it among their users */
	uint64_t ended_ns; /* of its last exit or exec */
};

static void restamp(struct address_space *space)
{
	static _Atomic uint64_t last;

	space->stamp = atomic_fetch_add(&last, 2) + 2;
}

struct address_space *address_space_alloc(struct mapped_files *files, pid_t pid)
{
	struct address_space *space = xnew(struct address_space);

	*space = (struct address_space){ files, { { pid } } };
	restamp(space);
	return space;
}

struct address_space *address_space_snapshot(const struct address_space *space)
{
	struct address_space *copy = xnew(struct address_space);

	*copy = (struct address_space){ space->files, space->ancestry,
					mapping_tree_get(space->tree), space->stamp,
					shared_get(space->jit) };
	return copy;
}

static void start_using(const struct mapping *mapping, void *context)
{
	struct address_space *space = context;

	if (!mapping->file)
		return;
	held_file_add_user(mapping->file, space->ancestry.pids[0], mapping->start, mapping->end);
	space->is_user = true;
}

static void stop_using(const struct mapping *mapping, void *context)
{
	const struct address_space *space = context;

	if (mapping->file)
		held_file_remove_user(mapping->file, space->ancestry.pids[0], space->ended_ns);
}

struct address_space *address_space_fork(const struct address_space *parent, pid_t pid)
{
	struct address_space *space = xnew(struct address_space);
	const pid_t *above = parent->ancestry.pids;

	*space = (struct address_space){ parent->files,
					 { { pid, above[0], above[1], above[2] } },
					 mapping_tree_get(parent->tree),
					 parent->stamp };
	if (parent->is_user)
		mapping_tree_visit(space->tree, start_using, space);
	return space;
}

void address_space_exit(struct address_space *space, uint64_t time_ns)
{
	space->ended_ns = time_ns;
	if (space->is_user) {
		mapping_tree_visit(space->tree, stop_using, space);
		stop_using(&(struct mapping){ .file = space->jit }, space);
	}
	space->is_user = false;
}

void address_space_exec(struct address_space *space, uint64_t time_ns)
{
	address_space_exit(space, time_ns);
	mapping_tree_put(space->tree);
	shared_put(space->jit);
	space->tree = NULL;
	space->version = 0;
	space->jit = NULL;
	restamp(space);
}

void address_space_free(struct address_space *space)
{
	if (space)
		address_space_exec(space, 0);
	free(space);
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
	return mapping_tree_next(space->tree, address);
}

const struct mapping *address_space_previous(const struct address_space *space, uint64_t address)
{
	return mapping_tree_previous(space->tree, address);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	const struct mapping *next = mapping_tree_next(space->tree, address);

	return next && next->start <= address ? next : NULL;
}

uint64_t address_space_stamp(const struct address_space *space)
{
	return space->stamp;
}

uint64_t address_space_version(struct address_space *space)
{
	static _Atomic uint64_t last;

	if (!space->version)
		space->version = ++last;
	return space->version;
}

struct mapped_file *address_space_jit(const struct address_space *space)
{
	return space->jit;
}

/* Inserts the part of @whole between @start and @end. */
static void insert_part(struct address_space *space, const struct mapping *whole, uint64_t start,
			uint64_t end)
{
	struct mapping part = *whole;
	const char *path = whole->path->text;

	if (whole->protection & PROT_EXEC || (path[0] == '/' && path[1] != '/'))
		part.file_offset += start - whole->start;
	part.start = start;
	part.end = end;
	mapping_tree_insert(&space->tree, &part);
}

/* Makes @address the boundary of two mappings, if one lies across it. */
static void cut_at(struct address_space *space, uint64_t address)
{
	const struct mapping *across = address_space_find(space, address);

	if (!across || across->start == address)
		return;

	/* The second part keeps the path and the file alive when the whole is replaced. */
	struct mapping whole = *across;

	insert_part(space, &whole, address, whole.end);
	insert_part(space, &whole, whole.start, address);
}

static void keep_if_code(const struct mapping *mapping, void *context)
{
	struct mapping_tree **kept = context;
	bool is_file = mapping->file && mapping->file->kind != MAPPED_JIT;

	if (mapping->file && mapping_tree_count(*kept) < MAPPINGS_MAX / (is_file ? 2 : 4))
		mapping_tree_insert(kept, mapping);
}

static void forget_anonymous(struct address_space *space)
{
	struct mapping_tree *kept = NULL;

	mapping_tree_visit(space->tree, keep_if_code, &kept);
	mapping_tree_put(space->tree);
	space->tree = kept;
	restamp(space);
}

static bool has_code(const struct address_space *space, uint64_t start, uint64_t end)
{
	for (const struct mapping *at = address_space_next(space, start); at && at->start < end;
	     at = address_space_next(space, at->end))
		if (at->file)
			return true;
	return false;
}

static void insert(struct address_space *space, const struct mapping *whole, uint64_t start,
		   uint64_t end)
{
	if (mapping_tree_count(space->tree) >= MAPPINGS_MAX)
		forget_anonymous(space);
	if (whole->file || has_code(space, start, end))
		restamp(space);
	space->version = 0;
	cut_at(space, start);
	cut_at(space, end);
	insert_part(space, whole, start, end);
}

static struct mapped_file *file_of_code(struct address_space *space,
					const struct mapping_record *record)
{
	struct mapped_file *file = mapped_files_find(space->files, &space->ancestry, record);

	/* Some compilers map their code twice, from a memfd. */
	if (!space->jit && (!file || !strncmp(record->path, "/memfd:", 7))) {
		space->jit =
			shared_get(mapped_files_add_jit(space->files, space->ancestry.pids[0]));
		start_using(&(struct mapping){ .file = space->jit }, space);
	}
	return file ? file : space->jit;
}

/* The caller releases its path. */
static struct mapping mapping_from(struct address_space *space, const struct mapping_record *record)
{
	struct mapping mapping = { .start = record->start,
				   .end = record->start + record->length,
				   .file_offset = record->file_offset,
				   .protection = record->protection };
	struct mapping_record named = *record;

	if (!named.path || !*named.path)
		named.path = "//anon";
	if (record->protection & PROT_EXEC)
		mapping.file = file_of_code(space, &named);
	mapping.path = string_alloc(named.path, strlen(named.path));
	start_using(&mapping, space);
	return mapping;
}

void address_space_map(struct address_space *space, const struct mapping_record *record)
{
	if (record->start + record->length <= record->start)
		return;

	struct mapping mapping = mapping_from(space, record);

	insert(space, &mapping, mapping.start, mapping.end);
	shared_put(mapping.path);
}

static void fill_gaps(struct address_space *space, const struct mapping_record *record)
{
	struct mapping mapping = { 0 };

	for (uint64_t at = record->start, end = at + record->length; at < end;) {
		const struct mapping *next = address_space_next(space, at);
		uint64_t gap_end = next ? MIN(next->start, end) : end,
			 resume = next ? next->end : end;

		if (at < gap_end) {
			if (!mapping.path)
				mapping = mapping_from(space, record);
			insert(space, &mapping, at, gap_end);
		}
		at = resume;
	}
	shared_put(mapping.path);
}

void address_space_load(struct address_space *space, const char *maps, bool replace)
{
	char *text = xstrdup(maps), *rest = text;

	for (struct mapping_record record; mapping_record_next(&rest, &record);) {
		if (replace)
			address_space_map(space, &record);
		else
			fill_gaps(space, &record);
	}
	free(text);
}
