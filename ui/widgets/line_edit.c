#include "line_edit.h"

#include <ctype.h>
#include <ttop/base/escape.h>

#include "ui/terminal/keys.h"

#define MAX_REMEMBERED 100

const char *line_edit_text(struct line_edit *edit)
{
	return buffer_text(&edit->line);
}

static void replace_range(struct line_edit *edit, size_t start, size_t end, const char *text)
{
	struct buffer *line = &edit->line;
	size_t length = strlen(text);

	if (line->length - (end - start) + length > LINE_EDIT_MAX_BYTES)
		return;
	buffer_reserve(line, length);
	memmove(line->data + start + length, line->data + end, line->length - end);
	line->length = line->length - (end - start) + length;
	edit->cursor = (char *)mempcpy(line->data + start, text, length) - line->data;
}

void line_edit_set(struct line_edit *edit, const char *text)
{
	replace_range(edit, 0, edit->line.length, text);
}

void line_edit_replace(struct line_edit *edit, size_t start, const char *text)
{
	replace_range(edit, MIN(start, edit->cursor), edit->cursor, text);
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t character_before(const struct line_edit *edit, size_t at)
{
	while (at && continues_character(edit->line.data[--at]))
		;
	return at;
}

static size_t character_after(const struct line_edit *edit, size_t at)
{
	while (at < edit->line.length && ++at < edit->line.length &&
	       continues_character(edit->line.data[at]))
		;
	return at;
}

static bool in_word(char byte, bool only_spaces_part)
{
	return only_spaces_part ? byte != ' ' : byte & 0x80 || isalnum((unsigned char)byte);
}

static size_t word_before(const struct line_edit *edit, bool only_spaces_part)
{
	size_t at = edit->cursor;

	while (at && !in_word(edit->line.data[at - 1], only_spaces_part))
		at--;
	while (at && in_word(edit->line.data[at - 1], only_spaces_part))
		at--;
	return at;
}

static size_t word_after(const struct line_edit *edit)
{
	size_t at = edit->cursor;

	while (at < edit->line.length && !in_word(edit->line.data[at], false))
		at++;
	while (at < edit->line.length && in_word(edit->line.data[at], false))
		at++;
	return at;
}

static void kill_range(struct line_edit *edit, size_t start, size_t end)
{
	if (start == end)
		return;
	buffer_clear(&edit->killed);
	buffer_add(&edit->killed, edit->line.data + start, end - start);
	replace_range(edit, start, end, "");
}

static void transpose(struct line_edit *edit)
{
	size_t end = character_after(edit, edit->cursor), middle = character_before(edit, end);
	size_t start = character_before(edit, middle);

	if (start == middle)
		return;

	char *swapped = xasprintf("%.*s%.*s", (int)(end - middle), edit->line.data + middle,
				  (int)(middle - start), edit->line.data + start);

	replace_range(edit, start, end, swapped);
	free(swapped);
}

static bool recall(struct line_edit *edit, bool older)
{
	const struct name_list *history = edit->history;

	if (!history || (older ? edit->recalled == history->count : !edit->recalled))
		return history;
	if (!edit->recalled) {
		buffer_clear(&edit->draft);
		buffer_add_text(&edit->draft, line_edit_text(edit));
	}
	edit->recalled += older ? 1 : -1;
	line_edit_set(edit, edit->recalled ? history->items[history->count - edit->recalled] :
					     buffer_text(&edit->draft));
	return true;
}

static bool insert(struct line_edit *edit, int key)
{
	struct buffer character = { 0 };

	if (key < ' ' || key >= PRESS_UP)
		return false;
	utf8_encode(&character, key);
	line_edit_replace(edit, edit->cursor, buffer_text(&character));
	buffer_free(&character);
	return true;
}

bool line_edit_key(struct line_edit *edit, int key)
{
	size_t cursor = edit->cursor;

	switch (key) {
	case PRESS_LEFT:
	case CONTROL('B'):
		edit->cursor = character_before(edit, cursor);
		break;
	case PRESS_RIGHT:
	case CONTROL('F'):
		edit->cursor = character_after(edit, cursor);
		break;
	case PRESS_HOME:
	case CONTROL('A'):
		edit->cursor = 0;
		break;
	case PRESS_END:
	case CONTROL('E'):
		edit->cursor = edit->line.length;
		break;
	case PRESS_WORD_LEFT:
		edit->cursor = word_before(edit, false);
		break;
	case PRESS_WORD_RIGHT:
		edit->cursor = word_after(edit);
		break;
	case PRESS_BACKSPACE:
		replace_range(edit, character_before(edit, cursor), cursor, "");
		break;
	case PRESS_DELETE:
	case CONTROL('D'):
		replace_range(edit, cursor, character_after(edit, cursor), "");
		break;
	case CONTROL('W'):
	case PRESS_BACKSPACE_WORD:
		kill_range(edit, word_before(edit, key == CONTROL('W')), cursor);
		break;
	case PRESS_DELETE_WORD:
		kill_range(edit, cursor, word_after(edit));
		break;
	case CONTROL('U'):
		kill_range(edit, 0, cursor);
		break;
	case CONTROL('K'):
		kill_range(edit, cursor, edit->line.length);
		break;
	case CONTROL('Y'):
		line_edit_replace(edit, cursor, buffer_text(&edit->killed));
		break;
	case CONTROL('T'):
		transpose(edit);
		break;
	case PRESS_UP:
	case CONTROL('P'):
		return recall(edit, true);
	case PRESS_DOWN:
	case CONTROL('N'):
		return recall(edit, false);
	default:
		return insert(edit, key);
	}
	return true;
}

void line_edit_remember(struct line_edit *edit)
{
	struct name_list *history = edit->history;

	if (!history || !edit->line.length)
		return;
	for (size_t i = history->count; i-- > 0;) {
		if (!strcmp(history->items[i], line_edit_text(edit)) ||
		    (!i && history->count == MAX_REMEMBERED)) {
			free(history->items[i]);
			vector_remove(history, i, 1);
		}
	}
	name_list_add(history, line_edit_text(edit));
	edit->recalled = 0;
}

void line_edit_free(struct line_edit *edit)
{
	buffer_free(&edit->line);
	buffer_free(&edit->killed);
	buffer_free(&edit->draft);
	edit->cursor = edit->recalled = 0;
}

static int width_before(struct line_edit *edit, size_t offset)
{
	struct text start = { 0 };

	text_printf(&start, STYLE_PLAIN, "%.*s", (int)offset, line_edit_text(edit));

	int width = start.width;

	text_free(&start);
	return width;
}

static int hidden_columns(struct line_edit *edit, int width)
{
	return MAX(width_before(edit, edit->cursor) - (width - 2), 0);
}

int line_edit_column(struct line_edit *edit, size_t offset, int width)
{
	int column = width_before(edit, offset) - hidden_columns(edit, width);

	return CLAMP(column, 0, width - 1);
}

void line_edit_draw(struct line_edit *edit, struct rect area, bool has_cursor)
{
	struct text text = { 0 };

	text_add(&text, STYLE_PLAIN, line_edit_text(edit));
	canvas_draw(area, 0, &text, has_cursor ? hidden_columns(edit, area.width) : 0, STYLE_PLAIN);
	text_free(&text);
	if (has_cursor && area.height > 0)
		canvas_cursor(area.x + line_edit_column(edit, edit->cursor, area.width), area.y);
}
