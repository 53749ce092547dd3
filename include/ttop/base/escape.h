/* The one way by which outside text reaches a terminal or a file. */
#pragma once

#include <ttop/base/buffer.h>

/*
 * Control characters, direction overrides and bytes that are not UTF-8 become C escapes, and a
 * backslash is doubled, so the bytes can be recovered.
 */
void escape_text(struct buffer *out, const char *bytes, size_t length);
void escape_c_string(struct buffer *out, const char *text);
/* As escape_text(), in double quotes unless it reads unambiguously in an argument list. */
void escape_argument(struct buffer *out, const char *bytes, size_t length);
/* As escape_text(), but backslashes stay: for a message that may hold escaped parts already. */
void escape_message(struct buffer *out, const char *text);

/*
 * A JSON string with its quotes. Text that is not UTF-8 is given with \xNN escapes and doubled
 * backslashes, and then the result is true.
 */
bool escape_json(struct buffer *out, const char *bytes, size_t length);

/* The length of the UTF-8 sequence at @bytes and its code point; 0 if it is not valid. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *code);
void utf8_encode(struct buffer *out, uint32_t code);
