#include <ctype.h>
#include <string.h>
#include <ttop/base/fuzzy.h>

#define MAX_COMPARED 128

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static bool starts_word(const char *name, const char *at)
{
	return at == name || !isalnum((unsigned char)at[-1]);
}

int32_t fuzzy_score(const char *typed, const char *name)
{
	int32_t score = -(int32_t)strnlen(name, 1000);
	const char *at = name, *whole;

	if (!*typed)
		return 0;
	for (const char *letter = typed; *letter; letter++, at++) {
		const char *from = at;

		while (*at && !same_letter(*at, *letter))
			at++;
		if (!*at)
			return FUZZY_NO_MATCH;
		score += at == from ? 12 : starts_word(name, at) ? 8 : 0;
	}
	whole = strcasestr(name, typed);
	if (!whole)
		return score;
	return (whole == name		 ? 30000 :
		starts_word(name, whole) ? 20000 :
					   10000) -
	       (int32_t)strnlen(name, 1000);
}

/* Edits from @a to @b, where swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows[3][MAX_COMPARED + 1] = { 0 };
	size_t a_length = strnlen(a, MAX_COMPARED), b_length = strnlen(b, MAX_COMPARED);

	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *twice = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], twice[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(name);
	size_t allowed = 1 + typed_length / 4;

	if (MAX(length, typed_length) - MIN(length, typed_length) > allowed)
		return;

	size_t distance = edit_distance(suggestion->typed, name);

	if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = name;
		suggestion->distance = distance;
	}
}
