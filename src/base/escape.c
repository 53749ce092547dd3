#include <ttop/base/escape.h>

size_t utf8_decode(const char *bytes, size_t length, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *in = (const unsigned char *)bytes;

	if (!length)
		return 0;
	*code = in[0];
	if (in[0] < 0x80)
		return 1;

	size_t size = in[0] >= 0xf0 ? 4 : in[0] >= 0xe0 ? 3 : 2;

	if (in[0] < 0xc2 || in[0] > 0xf4 || size > length)
		return 0;
	*code &= 0x7fu >> size;
	for (size_t i = 1; i < size; i++) {
		if ((in[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (in[i] & 0x3f);
	}
	if (*code < smallest[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

void utf8_encode(struct buffer *out, uint32_t code)
{
	int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	buffer_add_char(out, (char)(extra ? 0xff80u >> extra | code >> 6 * extra : code));
	while (extra--)
		buffer_add_char(out, (char)(0x80 | (code >> 6 * extra & 0x3f)));
}

/* Whether @code controls a terminal, breaks a line, or hides or reorders other text. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200b ||
	       code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2060 && code <= 0x2069) || code == 0xfeff;
}

/* How many bytes from the start need no escape in any form. */
static size_t plain_prefix(const char *bytes, size_t length)
{
	static const bool is_plain[UINT8_MAX + 1] = { [' ' ... '!'] = true,
						      ['#' ... '['] = true,
						      [']' ... '~'] = true };
	size_t at = 0;

	while (at < length && is_plain[(uint8_t)bytes[at]])
		at++;
	return at;
}

static void add_byte_escape(struct buffer *out, char byte)
{
	if (byte == '\n' || byte == '\r' || byte == '\t')
		buffer_add_text(out, byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t");
	else
		buffer_printf(out, "\\x%02x", (unsigned char)byte);
}

/* @backslashed lists the printable characters that get a backslash before them. */
static void escape(struct buffer *out, const char *bytes, size_t length, const char *backslashed)
{
	for (const char *end = bytes + length; bytes < end;) {
		size_t size = plain_prefix(bytes, end - bytes);
		uint32_t code;

		if (!size) {
			size = utf8_decode(bytes, end - bytes, &code);
			if (!size || is_control(code)) {
				add_byte_escape(out, *bytes++);
				continue;
			}
			if (strchr(backslashed, *bytes))
				buffer_add_char(out, '\\');
		}
		buffer_add(out, bytes, size);
		bytes += size;
	}
}

void escape_text(struct buffer *out, const char *bytes, size_t length)
{
	escape(out, bytes, length, "\\");
}

void escape_c_string(struct buffer *out, const char *text)
{
	escape_text(out, text, strlen(text));
}

void escape_message(struct buffer *out, const char *text)
{
	escape(out, text, strlen(text), "");
}

/* Whether the text could be mistaken for a number, for <unreadable> or for punctuation. */
static bool is_ambiguous(const char *bytes, size_t length)
{
	if (!length || bytes[0] == '<' || (length == 4 && !memcmp(bytes, "NULL", 4)) ||
	    (length > 2 && !memcmp(bytes, "0x", 2)))
		return true;
	for (size_t i = 0; i < length; i++)
		if (bytes[i] == ' ' || bytes[i] == ',' || bytes[i] == '(' || bytes[i] == ')')
			return true;
	return false;
}

void escape_argument(struct buffer *out, const char *bytes, size_t length)
{
	size_t start = out->length;

	escape(out, bytes, length, "\\\"");
	if (out->length - start == length && !is_ambiguous(bytes, length))
		return;
	out->length = start;
	buffer_add_char(out, '"');
	escape(out, bytes, length, "\\\"");
	buffer_add_char(out, '"');
}

static bool is_utf8(const char *bytes, size_t length)
{
	uint32_t code;

	for (size_t at = 0, size; at < length; at += size) {
		size = utf8_decode(bytes + at, length - at, &code);
		if (!size)
			return false;
	}
	return true;
}

bool escape_json(struct buffer *out, const char *bytes, size_t length)
{
	size_t at = plain_prefix(bytes, length);
	bool escaped = !is_utf8(bytes + at, length - at);

	buffer_add_char(out, '"');
	buffer_add(out, bytes, at);
	while (at < length) {
		uint32_t code;
		size_t size = utf8_decode(bytes + at, length - at, &code);

		if (!size)
			buffer_printf(out, "\\\\x%02x", (unsigned char)bytes[at]);
		else if (code == '\\')
			buffer_add_text(out, escaped ? "\\\\\\\\" : "\\\\");
		else if (code == '"')
			buffer_add_text(out, "\\\"");
		else if (is_control(code))
			buffer_printf(out, "\\u%04x", code);
		else
			buffer_add(out, bytes + at, size);
		at += MAX(size, 1);
	}
	buffer_add_char(out, '"');
	return escaped;
}
