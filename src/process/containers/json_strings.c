#include "json_strings.h"

#include <stdlib.h>
#include <ttop/base/escape.h>

#define CODE_DIGITS 4

/* @at follows the backslash. Returns what follows the escape. */
static const char *take_escape(struct buffer *out, const char *at)
{
	static const char letters[] = "b\bf\fn\nr\rt\t";
	const char *letter = *at > ' ' ? strchr(letters, *at) : NULL;
	char digits[CODE_DIGITS + 1] = { 0 };

	if (*at != 'u' || strspn(at + 1, "0123456789abcdefABCDEF") < CODE_DIGITS) {
		buffer_add(out, letter ? letter + 1 : at, *at != '\0');
		return at + (*at != '\0');
	}
	utf8_encode(out, (uint32_t)strtoul(memcpy(digits, at + 1, CODE_DIGITS), NULL, 16));
	return at + 1 + CODE_DIGITS;
}

static const char *take_string(struct buffer *out, const char *at)
{
	buffer_clear(out);
	while (*at && *at != '"') {
		size_t plain = strcspn(at, "\"\\");

		buffer_add(out, at, plain);
		at = at[plain] == '\\' ? take_escape(out, at + plain + 1) : at + plain;
	}
	buffer_text(out);
	return at + (*at != '\0');
}

bool json_strings_next(struct json_strings *json)
{
	buffer_text(&json->key);
	for (char sign; (sign = *json->at);) {
		json->at++;
		json->depth += (sign == '{' || sign == '[') - (sign == '}' || sign == ']');
		if (sign != '"')
			continue;
		json->at = take_string(&json->value, json->at);
		if (json->at[strspn(json->at, " \t\r\n")] != ':')
			return true;

		struct buffer spare = json->key;

		json->key = json->value;
		json->value = spare;
	}
	buffer_free(&json->key);
	buffer_free(&json->value);
	return false;
}
