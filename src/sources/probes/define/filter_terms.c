#include <strings.h>
#include <ttop/base/text.h>

#include "filter_terms.h"

#define FIELD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789.$[]"

static size_t field_length(const char *text)
{
	const char *at = text + strspn(text, FIELD_LETTERS);

	while (at > text && starts_with(at, "->"))
		at += 2 + strspn(at + 2, FIELD_LETTERS);
	return (size_t)(at - text);
}

static size_t sign_length(const char *text)
{
	if (*text && strchr("=!<>", *text) && text[1] == '=')
		return 2;
	return *text && strchr("<>~&=", *text) && !starts_with(text, "&&");
}

/* Returns the end of the value. */
static const char *take_value(struct filter_term *term, const char *at)
{
	bool enclosed = *at && strchr("\"'(", *at);
	const char *end = at;
	size_t length = 0;

	if (enclosed) {
		end = strchrnul(at + 1, *at == '(' ? ')' : *at);
		term->is_quoted = *at != '(';
		term->value = xstrndup(at + 1, (size_t)(end - at - 1));
		end += *end != '\0';
	} else {
		while (*end && !strchr(" ()&", *end) && !starts_with(end, "||"))
			end++;
		term->value = xstrndup(at, (size_t)(end - at));
	}
	for (const char *letter = term->value; *letter; letter++)
		if (*letter != ' ' || term->is_quoted)
			term->value[length++] = *letter;
	term->value[length] = '\0';
	return end;
}

void filter_terms_parse(struct filter_terms *out, const char *filter)
{
	for (const char *at = filter; at && *at;) {
		size_t length = field_length(at);
		const char *sign = at + length + strspn(at + length, " ");
		struct filter_term term = { (size_t)(at - filter), (size_t)(at - filter) + length };

		if (!length || !sign_length(sign)) {
			at += MAX(length, 1);
			continue;
		}
		term.field = xstrndup(at, length);
		memcpy(term.sign, sign, sign_length(sign));
		at = sign + sign_length(sign);
		at = take_value(&term, at + strspn(at, " "));
		term.end = (size_t)(at - filter);
		vector_push(out, term);
	}
}

void filter_terms_free(struct filter_terms *terms)
{
	vector_for_each(term, terms) {
		free(term->field);
		free(term->value);
	}
	vector_free(terms);
}

bool filter_field_is_common(const char *field)
{
	return starts_with(field, "common_") || !strcasecmp(field, "comm") ||
	       !strcasecmp(field, "cpu");
}
