#include "memory.h"

#include <signal.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <unistd.h>

#define REREAD_INTERVAL_NS (100 * NS_PER_MS)
#define REREAD_AFTER_FAULTS 256
#define MAX_MAPS_BYTES (16 * MIB)
/* How far after the program the kernel may put the heap. */
#define HEAP_RANDOM_RANGE (1025 * MIB)
#define MAX_PROGRAM_MAPPINGS 12

static bool is_anonymous(const struct mapping *mapping)
{
	return !strcmp(mapping->path->text, "//anon");
}

bool mapping_is_file(const struct mapping *mapping)
{
	return mapping->path->text[0] == '/' && !is_anonymous(mapping);
}

/*
 * Since Linux 6.6 the heap's first extent is reported as anonymous. It is known by its place: next
 * after the program and its bss.
 */
static bool is_first_heap(const struct address_space *space, const struct mapping *mapping)
{
	const struct mapping *first = address_space_next(space, 0), *last = first, *next = first;

	if (mapping == first || !mapping_is_file(first))
		return false;
	for (int i = 0; next && !strcmp(next->path->text, first->path->text); i++) {
		if (i == MAX_PROGRAM_MAPPINGS)
			return false;
		last = next;
		next = address_space_next(space, last->end);
	}
	if (next && next->start == last->end && is_anonymous(next)) {
		last = next;
		next = address_space_next(space, last->end);
	}
	return mapping == next && mapping->start - last->end <= HEAP_RANDOM_RANGE;
}

const char *mapping_name(const struct address_space *space, const struct mapping *mapping)
{
	if (!is_anonymous(mapping))
		return mapping->path->text;
	return is_first_heap(space, mapping) ? "[heap]" : "[anon]";
}

const struct mapping *memory_find_mapping(struct memory_cache *cache, struct thread *thread,
					  const struct fault *fault)
{
	struct address_space *space = thread_space(thread);
	const struct mapping *mapping = address_space_find(space, fault->address);
	struct buffer maps = { 0 };

	/* perf reports neither munmap nor mremap. */
	if (fault->signal == SIGSEGV && fault->signal_code == SEGV_MAPERR)
		return NULL;
	if (mapping || fault->outcome > OUTCOME_MAJOR ||
	    fault->end_ns < cache->maps_read_ns + REREAD_INTERVAL_NS)
		return mapping;
	cache->maps_read_ns = fault->end_ns;
	if (file_read(&maps, MAX_MAPS_BYTES, "/proc/%d/maps",
		      proc_live_thread(thread_pid(thread), thread_tid(thread))) == 0)
		address_space_load(space, maps.data, false);
	buffer_free(&maps);
	return address_space_find(space, fault->address);
}

uint64_t faults_resident_size(pid_t pid)
{
	struct buffer text = { 0 };
	uint64_t pages = 0;

	if (file_read(&text, 256, "/proc/%d/statm", proc_live_thread(pid, pid)) == 0)
		pages = strtoull(strchrnul(text.data, ' '), NULL, 10);
	buffer_free(&text);
	return pages * (uint64_t)getpagesize();
}

static struct resident *resident_of(struct memory_cache *cache, pid_t pid)
{
	struct resident *known = map_get(&cache->residents, (uint64_t)pid);

	if (!known) {
		known = xnew(struct resident);
		map_put(&cache->residents, (uint64_t)pid, known);
	}
	return known;
}

const struct resident *memory_resident(struct memory_cache *cache, const struct fault *fault)
{
	struct resident *known = resident_of(cache, fault->task->pid);

	if (fault->resident_pages) {
		known->bytes = fault->resident_pages * (uint64_t)getpagesize();
	} else if (fault->end_ns > known->read_ns + REREAD_INTERVAL_NS ||
		   ++known->faults_since_read > REREAD_AFTER_FAULTS) {
		known->bytes = faults_resident_size(fault->task->pid);
		known->read_ns = fault->end_ns;
		known->faults_since_read = 0;
	}
	if (!known->has_baseline)
		known->baseline = known->bytes;
	known->has_baseline |= known->bytes > 0;
	return known;
}

void memory_note_exec(struct memory_cache *cache, pid_t pid)
{
	*resident_of(cache, pid) = (struct resident){ .has_baseline = true };
}

void memory_note_exit(struct memory_cache *cache, pid_t pid)
{
	free(map_remove(&cache->residents, (uint64_t)pid));
}

void memory_cache_clear(struct memory_cache *cache)
{
	map_free(&cache->residents, free);
}
