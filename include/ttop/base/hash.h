/* Fast 64-bit hashes for tables. They are not stable between releases. */
#pragma once

#include <string.h>
#include <ttop/base/macros.h>

static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15u + 1;
	return hash ^ hash >> 29;
}

static inline uint64_t hash_bytes(const void *data, size_t length)
{
	const unsigned char *at = data;
	uint64_t hash = hash_add(0, length), word;

	for (; length >= sizeof(word); length -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = hash_add(hash, word);
	}
	for (word = 0; length; length--)
		word = word << 8 | *at++;
	return hash_add(hash_add(hash, word), 0);
}

static inline uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}
