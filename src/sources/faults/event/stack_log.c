#include "stack_log.h"

#include <ttop/base/memory.h>

static void put(struct stack_log *log, const void *bytes, size_t size)
{
	size_t at = log->written % log->capacity, first = MIN(size, log->capacity - at);

	memcpy(log->ring + at, bytes, first);
	memcpy(log->ring, (const char *)bytes + first, size - first);
	log->written += size;
}

static void get(const struct stack_log *log, uint64_t position, void *out, size_t size)
{
	size_t at = position % log->capacity, first = MIN(size, log->capacity - at);

	memcpy(out, log->ring + at, first);
	memcpy((char *)out + first, log->ring, size - first);
}

uint64_t stack_log_add(struct stack_log *log, const void *bytes, size_t size)
{
	uint64_t number = log->written;

	if (sizeof(size) + size > log->capacity)
		return UINT64_MAX;
	pthread_mutex_lock(&log->lock);
	if (!log->ring)
		log->ring = xmalloc(log->capacity);
	put(log, &size, sizeof(size));
	put(log, bytes, size);
	pthread_mutex_unlock(&log->lock);
	return number;
}

bool stack_log_read(struct stack_log *log, uint64_t number, struct buffer *out)
{
	pthread_mutex_lock(&log->lock);

	bool kept = number < log->written && log->written - number <= log->capacity;
	size_t size;

	if (kept) {
		get(log, number, &size, sizeof(size));
		get(log, number + sizeof(size), buffer_reserve(out, size), size);
		out->length += size;
	}
	pthread_mutex_unlock(&log->lock);
	return kept;
}

void stack_log_free(struct stack_log *log)
{
	free(log->ring);
}
