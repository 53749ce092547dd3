/* A line of styled text that is safe for the terminal. A zeroed one is empty. */
#pragma once

#include <ttop/event/event.h>

enum style {
	STYLE_PLAIN,
	STYLE_DIM,
	STYLE_STRONG,
	STYLE_ERROR,
	STYLE_WARNING,
	STYLE_GOOD,
	STYLE_NAME,   /* calls and probes */
	STYLE_CODE,   /* functions */
	STYLE_KERNEL, /* kernel functions */
	STYLE_TITLE,
	STYLE_MATCH,
	/* These have a background. */
	STYLE_SELECTED,
	STYLE_HEADER,
	STYLE_SORTED,
	STYLE_ALARM,
	STYLE_NOTICE,
	STYLE_FLAME, /* and the next FLAME_STYLES - 1 */
	STYLE_FLAME_KERNEL = STYLE_FLAME + 4,
	/* Of a differential flame graph. */
	STYLE_FLAME_SAME,
	STYLE_FLAME_MORE,
	STYLE_FLAME_LESS,
	STYLE_COUNT,
};

#define FLAME_STYLES (STYLE_FLAME_KERNEL - STYLE_FLAME)

enum glyph {
	GLYPH_HORIZONTAL,
	GLYPH_VERTICAL,
	GLYPH_TOP_LEFT,
	GLYPH_TOP_RIGHT,
	GLYPH_BOTTOM_LEFT,
	GLYPH_BOTTOM_RIGHT,
	GLYPH_BRANCH,
	GLYPH_ELLIPSIS,
	GLYPH_SEPARATOR,
	GLYPH_RUNNING,
	GLYPH_FOLDED,
	GLYPH_UNFOLDED,
	GLYPH_ASCENDING,
	GLYPH_DESCENDING,
	GLYPH_TIMES,
	GLYPH_BLOCK,
	GLYPH_EDGE,
};

/* One column wide: line drawing, or its ASCII stand-in. */
const char *glyph(enum glyph which);

struct text {
	struct buffer bytes;
	struct buffer styles; /* one for each byte */
	int width;	      /* in columns */
};

void text_clear(struct text *text);
void text_free(struct text *text);

/* Whatever the terminal must not or cannot show is escaped; backslashes stay as they are. */
void text_add(struct text *text, enum style style, const char *words);
void text_printf(struct text *text, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* Adds text from a traced program, escaped reversibly. NULL adds nothing. */
void text_add_outside(struct text *text, enum style style, const char *bytes);
/* Adds what @buffer holds, as text_add() does, and frees it. */
void text_take(struct text *text, enum style style, struct buffer *buffer);
void text_append(struct text *text, const struct text *more);

void text_add_value(struct text *text, enum style style, struct value value);
/* "12.3k" */
void text_add_count(struct text *text, enum style style, double count);
void text_add_duration(struct text *text, enum style style, uint64_t ns);
/* One column for each value, scaled to the largest. */
void text_add_sparkline(struct text *text, enum style style, const double *values, size_t count);
/* A bar of @fraction of @width columns, padded to @width. */
void text_add_bar(struct text *text, enum style style, double fraction, int width);
/* A separator, unless @text is empty. */
void text_separate(struct text *text);
/* Spaces up to column @width. */
void text_pad(struct text *text, int width);

/* Marks each place that holds @needle, in any case. NULL marks nothing. */
void text_highlight(struct text *text, const char *needle);
/* The length in bytes of the character at @offset, and its width. */
size_t text_character(const struct text *text, size_t offset, uint32_t *code, int *width);
