#include "text.h"

#include <ttop/base/escape.h>
#include <ttop/base/units.h>
#include <wchar.h>

#include "charset.h"

#define SPARK_LEVELS 8

const char *glyph(enum glyph which)
{
	static const char *const glyphs[][2] = {
		[GLYPH_HORIZONTAL] = { "-", "\u2500" },	 [GLYPH_VERTICAL] = { "|", "\u2502" },
		[GLYPH_TOP_LEFT] = { "+", "\u250c" },	 [GLYPH_TOP_RIGHT] = { "+", "\u2510" },
		[GLYPH_BOTTOM_LEFT] = { "`", "\u2514" }, [GLYPH_BOTTOM_RIGHT] = { "'", "\u2518" },
		[GLYPH_BRANCH] = { "|", "\u251c" },	 [GLYPH_ELLIPSIS] = { "~", "\u2026" },
		[GLYPH_SEPARATOR] = { "|", "\u00b7" },	 [GLYPH_RUNNING] = { "*", "\u2022" },
		[GLYPH_FOLDED] = { "+", "\u25b8" },	 [GLYPH_UNFOLDED] = { "-", "\u25be" },
		[GLYPH_ASCENDING] = { "^", "\u25b4" },	 [GLYPH_DESCENDING] = { "v", "\u25be" },
		[GLYPH_TIMES] = { "x", "\u00d7" },	 [GLYPH_BLOCK] = { "#", "\u2588" },
		[GLYPH_EDGE] = { "|", "\u258f" },
	};

	return glyphs[which][charset_has_glyphs()];
}

void text_clear(struct text *text)
{
	buffer_clear(&text->bytes);
	buffer_clear(&text->styles);
	text->width = 0;
}

void text_free(struct text *text)
{
	buffer_free(&text->bytes);
	buffer_free(&text->styles);
	text->width = 0;
}

static int width_of(uint32_t code)
{
	return code < 0x80 ? 1 : charset_has_utf8() ? wcwidth((wchar_t)code) : -1;
}

void text_add(struct text *text, enum style style, const char *words)
{
	struct buffer safe = { 0 };

	escape_message(&safe, words);
	for (size_t at = 0, size; at < safe.length; at += size) {
		uint32_t code;

		size = utf8_decode(safe.data + at, safe.length - at, &code);

		int width = width_of(code);

		/* A combining mark with nothing before it would join a neighbouring cell. */
		if (width > 0 || (!width && at)) {
			buffer_add(&text->bytes, safe.data + at, size);
			text->width += width;
			continue;
		}
		for (size_t i = 0; i < size; i++)
			buffer_printf(&text->bytes, "\\x%02x", (unsigned char)safe.data[at + i]);
		text->width += (int)(size * strlen("\\x00"));
	}
	buffer_add_repeat(&text->styles, (char)style, text->bytes.length - text->styles.length);
	buffer_text(&text->bytes);
	buffer_free(&safe);
}

void text_take(struct text *text, enum style style, struct buffer *buffer)
{
	text_add(text, style, buffer_text(buffer));
	buffer_free(buffer);
}

void text_printf(struct text *text, enum style style, const char *format, ...)
{
	struct buffer words = { 0 };

	buffer_add_arguments(&words, format);
	text_take(text, style, &words);
}

void text_add_outside(struct text *text, enum style style, const char *bytes)
{
	struct buffer words = { 0 };

	escape_c_string(&words, bytes ? bytes : "");
	text_take(text, style, &words);
}

void text_append(struct text *text, const struct text *more)
{
	buffer_add(&text->bytes, more->bytes.data, more->bytes.length);
	buffer_add(&text->styles, more->styles.data, more->styles.length);
	buffer_text(&text->bytes);
	text->width += more->width;
}

void text_add_value(struct text *text, enum style style, struct value value)
{
	struct buffer words = { 0 };

	value_format(&words, value, false);
	text_take(text, style, &words);
}

void text_add_count(struct text *text, enum style style, double count)
{
	struct buffer words = { 0 };

	format_count(&words, count);
	text_take(text, style, &words);
}

void text_add_duration(struct text *text, enum style style, uint64_t ns)
{
	text_add_value(text, style, value_number(VALUE_DURATION, ns));
}

void text_add_sparkline(struct text *text, enum style style, const double *values, size_t count)
{
	struct buffer line = { 0 };
	bool blocks = charset_has_glyphs();
	double largest = 0;

	for (size_t i = 0; i < count; i++)
		largest = MAX(largest, values[i]);
	for (size_t i = 0; i < count; i++) {
		int level =
			values[i] > 0 ? (int)(values[i] / largest * (SPARK_LEVELS - 1) + 0.5) : -1;

		if (level < 0 || level >= SPARK_LEVELS)
			buffer_add_char(&line, ' ');
		else
			utf8_encode(&line, blocks ? 0x2581u + level : (uint32_t) "_.,-=+*#"[level]);
	}
	text_take(text, style, &line);
}

void text_add_bar(struct text *text, enum style style, double fraction, int width)
{
	struct buffer bar = { 0 };
	int end = text->width + width;
	int eighths = fraction > 0 ? MAX(1, (int)(MIN(fraction, 1) * width * 8 + 0.5)) : 0;

	for (; eighths >= 8; eighths -= 8)
		buffer_add_text(&bar, glyph(GLYPH_BLOCK));
	if (eighths && width > 0)
		utf8_encode(&bar, charset_has_glyphs() ? 0x2590u - eighths : '|');
	text_take(text, style, &bar);
	text_pad(text, end);
}

void text_separate(struct text *text)
{
	if (text->width)
		text_printf(text, STYLE_DIM, " %s ", glyph(GLYPH_SEPARATOR));
}

void text_pad(struct text *text, int width)
{
	if (width > text->width)
		text_printf(text, STYLE_PLAIN, "%*s", width - text->width, "");
}

void text_highlight(struct text *text, const char *needle)
{
	if (!needle || !*needle || !text->bytes.length)
		return;
	for (const char *at = text->bytes.data; (at = strcasestr(at, needle)); at += strlen(needle))
		memset(text->styles.data + (at - text->bytes.data), STYLE_MATCH, strlen(needle));
}

size_t text_character(const struct text *text, size_t offset, uint32_t *code, int *width)
{
	size_t size = utf8_decode(text->bytes.data + offset, text->bytes.length - offset, code);

	*width = width_of(*code);
	return size;
}
