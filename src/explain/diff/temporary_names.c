/*
 * All names advance together, a word at a time. The key of a name is the hash of its words so far,
 * less the made-up ones, so /tmp/Xa7qP2/log and /tmp/k9ZZe1/log meet again at "log".
 */
#include "temporary_names.h"

#include <ctype.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>

#define SHORTEST_RANDOM 6
#define SHORTEST_SERIAL 5
#define SHORTEST_HASH 7
#define LONGEST_CONSONANTS 5
#define MANY_TURNS 3
#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define VOWELS "aeiouyAEIOUY"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

struct walker {
	const struct name_use *use;
	const char *component, *word; /* the word is one character if that is no letter or digit */
	size_t length;
	bool follows_made_up, follows_year; /* in this component */
};

static bool has_only(const struct walker *at, const char *characters)
{
	return strspn(at->word, characters) >= at->length;
}

static bool has_id_or_serial(const struct walker *at, const struct map *ids)
{
	for (size_t i = 0; i < at->length; i++) {
		size_t digits = strspn(at->word + i, DIGITS);

		if (digits >= SHORTEST_SERIAL ||
		    (digits > 1 && map_get(ids, strtoul(at->word + i, NULL, 10))))
			return true;
		i += digits;
	}
	return false;
}

static size_t count_of(const char *text, size_t length, const char *characters)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += strchr(characters, text[i]) != NULL;
	return count;
}

/* The parts of a name in camelCase are words. Random letters fall into scraps like "qP" or "X". */
static bool has_scraps(const struct walker *at)
{
	size_t scraps = 0, at_end = 0;

	for (size_t i = 0, length; i < at->length; i += MAX(length, 1)) {
		size_t capitals = strspn(at->word + i, CAPITALS);
		size_t small = strspn(at->word + i + capitals, SMALL_LETTERS);

		length = capitals > 1 ? capitals - (small > 0) : capitals + small;
		if (length && (length < 3 || !count_of(at->word + i, length, VOWELS))) {
			scraps++;
			at_end += i + length + SHORTEST_RANDOM > at->length;
		}
	}
	return at_end > 1 || scraps * SHORTEST_RANDOM >= at->length;
}

static bool looks_random(const struct walker *at)
{
	size_t turns = 0, consonants = 0, most_consonants = 0;

	if (at->length < SHORTEST_RANDOM)
		return false;
	if (at->length >= SHORTEST_HASH && has_only(at, HEX_DIGITS))
		return true;
	if (count_of(at->word, at->length, CAPITALS) &&
	    count_of(at->word, at->length, SMALL_LETTERS) && has_scraps(at))
		return true;
	/* A version puts digits into a name once, and seldom more often. */
	for (size_t i = 0; i < at->length; i++) {
		unsigned char c = at->word[i], last = i ? at->word[i - 1] : '_';

		turns += c != '_' && last != '_' && !isdigit(c) != !isdigit(last);
		consonants = isalpha(c) && !strchr(VOWELS, c) ? consonants + 1 : 0;
		most_consonants = MAX(most_consonants, consonants);
	}
	return turns >= MANY_TURNS || most_consonants > LONGEST_CONSONANTS;
}

static bool is_said_temporary(const struct walker *at)
{
	const char *mark = memmem(at->component, at->word + at->length - at->component, "tmp", 3);

	return mark && at->word + at->length - MAX(mark + 3, at->word) >= SHORTEST_RANDOM;
}

/* As in /tmp/pytest-12/. */
static bool numbers_a_temporary_directory(const struct walker *at)
{
	const char *text = at->use->text;

	return has_only(at, DIGITS) && at->word[at->length] == '/' && at->word > at->component &&
	       at->word[-1] == '-' &&
	       (starts_with(text, "/tmp/") || starts_with(text, "/var/tmp/"));
}

/* Stores such as git's spread their files by the first two digits of a hash. */
static bool spreads_hashes(const struct walker *at)
{
	const char *next = at->word + at->length;

	return at->length == 2 && has_only(at, DIGITS "abcdef") &&
	       (!*next || strspn(next + 1, HEX_DIGITS) >= SHORTEST_HASH ||
		starts_with(next, "/tmp"));
}

/* Whether the word says nothing even if the other run has it too. */
static bool is_always_made_up(const struct walker *at)
{
	static const char *const numbered[] = { "/proc/", "/dev/pts/", "/dev/fd/", "/run/user/",
						"/sys/" };
	bool is_whole = at->word == at->component && strchr("/", at->word[at->length]);

	for (size_t i = 0; i < ARRAY_SIZE(numbered) && is_whole && has_only(at, DIGITS); i++)
		if (starts_with(at->use->text, numbered[i]))
			return true;
	return (is_whole && spreads_hashes(at)) ||
	       (at->follows_year && isdigit((unsigned char)*at->word));
}

static bool is_made_up(const struct walker *at, const struct map *ids)
{
	bool is_last = !strchr(at->word, '/');

	return is_word_character(*at->word) && !starts_with(at->use->text, "/dev/nvme") &&
	       (has_id_or_serial(at, ids) || looks_random(at) || is_said_temporary(at) ||
		numbers_a_temporary_directory(at) || (at->use->is_created && is_last) ||
		(at->follows_made_up && has_only(at, HEX_DIGITS)));
}

static uint64_t word_key(const struct walker *at)
{
	return hash_add(*at->use->key, hash_bytes(at->word, at->length));
}

/* A random word may look like a real one by chance. Its length and surroundings give it away. */
static uint64_t pattern_key(const struct walker *at)
{
	const char *rest = at->word + at->length;
	size_t prefix = at->word == at->component && at->length > SHORTEST_RANDOM ? 2 : 0;

	return hash_add(hash_add(hash_add(*at->use->key, at->length), hash_bytes(at->word, prefix)),
			hash_bytes(rest, strcspn(rest, "/")));
}

/* False at the end of the name. */
static bool step(struct walker *at)
{
	if (at->length && *at->word == '/')
		*at = (struct walker){ at->use, at->word + 1, at->word, at->length };
	at->follows_year |= at->length == 4 && starts_with(at->word, "20") && has_only(at, DIGITS);
	at->word += at->length;
	for (at->length = 0; is_word_character(at->word[at->length]);)
		at->length++;
	at->length += !at->length && *at->word;
	return at->length;
}

static void advance(struct walker *walkers, size_t count, const struct map *const ids[SIDE_COUNT])
{
	struct map words[SIDE_COUNT] = { 0 }, made_up = { 0 };
	struct walker *end = walkers + count;

	for (struct walker *at = walkers; at < end; at++)
		map_put(&words[at->use->side], word_key(at), at);
	for (struct walker *at = walkers; at < end; at++) {
		if (map_get(&words[!at->use->side], word_key(at)) ||
		    !is_made_up(at, ids[at->use->side]))
			continue;
		map_put(&made_up, word_key(at), at);
		if (at->length >= SHORTEST_RANDOM)
			map_put(&made_up, pattern_key(at), at);
	}
	for (struct walker *at = walkers; at < end; at++) {
		bool is_masked =
			is_always_made_up(at) || map_get(&made_up, word_key(at)) ||
			(!map_get(&words[!at->use->side], word_key(at)) &&
			 at->length >= SHORTEST_RANDOM && map_get(&made_up, pattern_key(at)));

		*at->use->key = is_masked ? hash_add(*at->use->key, 0) : word_key(at);
		at->follows_made_up |= is_masked;
	}
	map_free(&words[SIDE_GOOD], NULL);
	map_free(&words[SIDE_BAD], NULL);
	map_free(&made_up, NULL);
}

void names_match_temporary(const struct name_use *uses, size_t count,
			   const struct map *const ids[SIDE_COUNT])
{
	struct walker *walkers = xcalloc(count + 1, sizeof(*walkers));

	for (size_t i = 0; i < count; i++) {
		walkers[i] = (struct walker){ &uses[i], uses[i].text, uses[i].text };
		*uses[i].key = 0;
	}
	while (count) {
		size_t going = 0;

		for (size_t i = 0; i < count; i++)
			if (step(&walkers[i]))
				walkers[going++] = walkers[i];
		count = going;
		advance(walkers, count, ids);
	}
	free(walkers);
}
