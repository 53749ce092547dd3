/* Immutable objects that several threads hold by reference count. */
#pragma once

#include <stdatomic.h>
#include <ttop/base/macros.h>

struct shared {
	atomic_uint references;
	uint32_t bytes; /* the memory that it takes */
	uint64_t hash;	/* of the contents: equal hashes stand for equal objects in views */
	/* For the store: the last chunk that took a reference, and the one whose size counts it. */
	uint32_t held_by, charged_to;
	void (*destroy)(struct shared *object); /* NULL for free() */
};

/* A zeroed object of @bytes that begins with a struct shared, with one reference. */
void *shared_alloc(size_t bytes, uint64_t hash, void (*destroy)(struct shared *object));

/* These take any object that begins with a struct shared, or NULL. */
static inline void *shared_get(const void *object)
{
	struct shared *head = (struct shared *)object;

	if (head)
		atomic_fetch_add_explicit(&head->references, 1, memory_order_relaxed);
	return head;
}

void shared_put(const void *object);

struct string {
	struct shared shared;
	uint32_t length;
	char text[] __attribute__((aligned(8))); /* any bytes, and a NUL after them */
};

/* The caller owns one reference. */
const struct string *string_alloc(const void *bytes, size_t length);

static inline const char *string_text(const struct string *string)
{
	return string ? string->text : NULL;
}

/*
 * Remembers recent objects so that equal ones are stored once. It is bounded, so two equal objects
 * can exist. One thread at a time uses it; a zeroed one is empty.
 */
struct intern_cache {
	struct shared **slots;
	size_t bytes, hand;
	struct shared **evicted;
	size_t evicted_count, evicted_capacity;
};

typedef bool intern_equal(const struct shared *object, const void *key);

void *intern_find(struct intern_cache *cache, uint64_t hash, intern_equal *equal, const void *key);
/* Takes over the caller's reference. */
void intern_add(struct intern_cache *cache, struct shared *object);
const struct string *intern_string(struct intern_cache *cache, const void *bytes, size_t length);
/* What the cache handed out is valid until this is called, and beyond only with a reference. */
void intern_collect(struct intern_cache *cache);
void intern_free(struct intern_cache *cache);
