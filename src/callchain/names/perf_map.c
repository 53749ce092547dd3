#include "perf_map.h"
#include <ctype.h>
#include <ttop/base/file.h>
#include <unistd.h>

/* Of a larger map only the end is read, which lists the code that is most likely still there. */
#define TAIL_SIZE ((off_t)(32 * MIB))
#define ENTRIES_MAX 2000000
/* Entries are filed by their start, and all that are larger than a bucket in one of their own. */
#define BUCKET_SIZE (64 * KIB)
#define BUCKET_OF_LARGE UINT64_MAX
#define CHUNK_SIZE (128 * KIB)

off_t perf_map_size(struct mapped_file *jit)
{
	struct stat status;
	int fd = mapped_file_find_perf_map(jit, &status);

	if (fd < 0)
		return 0;
	close(fd);
	return status.st_size;
}

/* Reads a hexadecimal number, with or without "0x", and the blanks that must follow it. */
static bool take_hex(const char **text, const char *end, uint64_t *number)
{
	const char *at = *text;

	if (end - at > 2 && at[0] == '0' && tolower((unsigned char)at[1]) == 'x')
		at += 2;

	const char *digits = at;

	for (*number = 0; at < end && isxdigit((unsigned char)*at); at++) {
		if (*number >> 60)
			return false;
		*number = *number << 4 | (*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
	}
	if (at == digits || at == end || !isblank((unsigned char)*at))
		return false;
	while (at < end && isblank((unsigned char)*at))
		at++;
	*text = at;
	return true;
}

static void add_line(struct perf_map *map, const char *at, const char *end)
{
	uint64_t start, size;

	if (!take_hex(&at, end, &start) || !take_hex(&at, end, &size) || at == end || !size ||
	    size > UINT32_MAX || start + size < start || map->entries.count == ENTRIES_MAX)
		return;

	uint64_t bucket = size > BUCKET_SIZE ? BUCKET_OF_LARGE : start / BUCKET_SIZE;
	void *earlier = map_put(&map->buckets, bucket, (void *)(map->entries.count + 1));

	vector_push(&map->entries,
		    (struct perf_map_entry){ start, (uint32_t)size, (uint32_t)map->names.length,
					     (uint32_t)(uintptr_t)earlier });
	buffer_add(&map->names, at, end - at);
	buffer_add_char(&map->names, '\0');
}

size_t perf_map_parse(struct perf_map *map, const char *text, size_t length)
{
	const char *at = text;

	for (const char *end; (end = memchr(at, '\n', text + length - at)); at = end + 1)
		add_line(map, at, end);
	return at - text;
}

static void read_lines(struct perf_map *map, int fd, off_t size)
{
	char *chunk = xmalloc(CHUNK_SIZE);
	bool within_line = map->next && map->next == map->first;

	while (map->next < size) {
		ssize_t got = pread(fd, chunk, CHUNK_SIZE, map->next);
		const char *newline = got > 0 ? memchr(chunk, '\n', got) : NULL;

		/* The last line may be half written; one that fills a chunk is no name. */
		if (!newline && got < (ssize_t)CHUNK_SIZE)
			break;
		if (!newline)
			map->next += got;
		else if (within_line)
			map->next += newline + 1 - chunk;
		else
			map->next += (off_t)perf_map_parse(map, chunk, got);
		within_line = !newline;
	}
	free(chunk);
}

void perf_map_update(struct perf_map *map, struct mapped_file *jit)
{
	struct stat status = { 0 };
	int found = mapped_file_find_perf_map(jit, &status);
	bool is_read = status.st_ino == map->inode && status.st_size == map->next;
	int fd = is_read ? -1 : target_file_reopen(found);

	file_close(&found);
	if (fd < 0)
		return;
	if (status.st_ino != map->inode || status.st_size < map->next ||
	    status.st_size - map->first > 2 * TAIL_SIZE) {
		perf_map_free(map);
		map->inode = status.st_ino;
		map->first = map->next = MAX(status.st_size - TAIL_SIZE, 0);
	}
	read_lines(map, fd, status.st_size);
	close(fd);
}

const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *offset)
{
	const uint64_t buckets[] = { address / BUCKET_SIZE, address / BUCKET_SIZE - 1,
				     BUCKET_OF_LARGE };
	const struct perf_map_entry *entries = map->entries.items;
	size_t latest = 0;

	for (size_t i = 0; i < ARRAY_SIZE(buckets); i++)
		for (size_t at = (uintptr_t)map_get(&map->buckets, buckets[i]); at > latest;
		     at = entries[at - 1].earlier)
			if (address - entries[at - 1].start < entries[at - 1].size)
				latest = at;
	if (!latest)
		return NULL;
	*offset = address - entries[latest - 1].start;
	return map->names.data + entries[latest - 1].name;
}

void perf_map_free(struct perf_map *map)
{
	vector_free(&map->entries);
	map_free(&map->buckets, NULL);
	buffer_free(&map->names);
	*map = (struct perf_map){ 0 };
}
