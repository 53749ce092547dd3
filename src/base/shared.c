#include <ttop/base/hash.h>
#include <ttop/base/shared.h>
#include <ttop/base/vector.h>

#define CACHE_SLOTS ((size_t)1 << 15)
#define CACHE_WAYS 4
#define CACHE_BYTES (8 * MIB)
#define MALLOC_OVERHEAD 16

struct bytes {
	const void *data;
	size_t length;
};

void *shared_alloc(size_t bytes, uint64_t hash, void (*destroy)(struct shared *object))
{
	struct shared *object = xcalloc(1, bytes);

	atomic_init(&object->references, 1);
	object->bytes = (uint32_t)(bytes + MALLOC_OVERHEAD);
	object->hash = hash;
	object->destroy = destroy;
	return object;
}

void shared_put(const void *object)
{
	struct shared *head = (struct shared *)object;

	if (!head || atomic_fetch_sub_explicit(&head->references, 1, memory_order_acq_rel) != 1)
		return;
	if (head->destroy)
		head->destroy(head);
	else
		free(head);
}

static struct string *make_string(const void *bytes, size_t length, uint64_t hash)
{
	struct string *string = shared_alloc(sizeof(*string) + length + 1, hash, NULL);

	string->length = (uint32_t)length;
	if (length)
		memcpy(string->text, bytes, length);
	return string;
}

const struct string *string_alloc(const void *bytes, size_t length)
{
	return make_string(bytes, length, hash_bytes(bytes, length));
}

static struct shared **set_of(struct intern_cache *cache, uint64_t hash)
{
	if (!cache->slots)
		cache->slots = xcalloc(CACHE_SLOTS, sizeof(*cache->slots));
	return &cache->slots[hash >> 16 & (CACHE_SLOTS - CACHE_WAYS)];
}

void *intern_find(struct intern_cache *cache, uint64_t hash, intern_equal *equal, const void *key)
{
	struct shared **set = set_of(cache, hash);

	for (int way = 0; way < CACHE_WAYS; way++) {
		struct shared *object = set[way];

		if (!object || object->hash != hash || !equal(object, key))
			continue;
		set[way] = set[0];
		set[0] = object;
		return object;
	}
	return NULL;
}

static void evict(struct intern_cache *cache, struct shared **slot)
{
	if (!*slot)
		return;
	if (cache->evicted_count == cache->evicted_capacity)
		cache->evicted = vector_grow(cache->evicted, &cache->evicted_capacity,
					     cache->evicted_count + 1, sizeof(*cache->evicted));
	cache->evicted[cache->evicted_count++] = *slot;
	cache->bytes -= (*slot)->bytes;
	*slot = NULL;
}

void intern_add(struct intern_cache *cache, struct shared *object)
{
	struct shared **set = set_of(cache, object->hash);

	while (cache->bytes > CACHE_BYTES)
		evict(cache, &cache->slots[cache->hand++ % CACHE_SLOTS]);
	evict(cache, &set[CACHE_WAYS - 1]);
	memmove(set + 1, set, (CACHE_WAYS - 1) * sizeof(*set));
	set[0] = object;
	cache->bytes += object->bytes;
}

static bool string_equals(const struct shared *object, const void *key)
{
	const struct string *string = (const struct string *)object;
	const struct bytes *bytes = key;

	return !object->destroy && string->length == bytes->length &&
	       (!bytes->length || !memcmp(string->text, bytes->data, bytes->length));
}

const struct string *intern_string(struct intern_cache *cache, const void *bytes, size_t length)
{
	uint64_t hash = hash_bytes(bytes, length);
	struct string *string =
		intern_find(cache, hash, string_equals, &(struct bytes){ bytes, length });

	if (!string) {
		string = make_string(bytes, length, hash);
		intern_add(cache, &string->shared);
	}
	return string;
}

void intern_collect(struct intern_cache *cache)
{
	while (cache->evicted_count)
		shared_put(cache->evicted[--cache->evicted_count]);
}

void intern_free(struct intern_cache *cache)
{
	intern_collect(cache);
	for (size_t i = 0; cache->slots && i < CACHE_SLOTS; i++)
		shared_put(cache->slots[i]);
	free(cache->slots);
	free(cache->evicted);
	*cache = (struct intern_cache){ 0 };
}
