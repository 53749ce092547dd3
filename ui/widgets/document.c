#include "document.h"
#include "folding.h"

#include <ttop/base/file.h>
#include <ttop/base/optional.h>
#include <ttop/base/text.h>
#include <ttop/formats/output.h>

#define LABEL_WIDTH 11

static struct document_line *add_line(struct document *document)
{
	vector_push(document, (struct document_line){ 0 });
	return &document->items[document->count - 1];
}

struct text *document_add(struct document *document)
{
	return &add_line(document)->text;
}

struct text *document_printf(struct document *document, enum style style, const char *format, ...)
{
	struct text *text = document_add(document);
	struct buffer words = { 0 };
	va_list args;

	va_start(args, format);
	buffer_vprintf(&words, format, args);
	va_end(args);
	text_take(text, style, &words);
	return text;
}

void document_add_lines(struct document *document, const char *lines)
{
	for (const char *at = lines; *at; at += *at == '\n') {
		int length = (int)strcspn(at, "\n");

		document_printf(document, STYLE_PLAIN, "%.*s", length, at);
		at += length;
	}
}

struct text *document_add_labelled(struct document *document, const char *label)
{
	struct document_line *line = add_line(document);

	text_add(&line->text, STYLE_DIM, label);
	text_pad(&line->text, MAX(LABEL_WIDTH, line->text.width + 1));
	line->indent = line->text.width;
	return &line->text;
}

void document_add_heading(struct document *document, const char *title)
{
	struct document_line *line = add_line(document);

	text_add(&line->text, STYLE_TITLE, title);
	line->is_heading = true;
}

/* The function, its source line and its object. */
static void format_frame(const struct stack_line *line, struct text cells[3])
{
	const struct location *location = line->frame->location;
	struct buffer words = { 0 };

	stack_format_function(&words, line);
	text_take(&cells[0],
		  !line->name->symbol ? STYLE_PLAIN :
		  location->kernel    ? STYLE_KERNEL :
					STYLE_CODE,
		  &words);
	if (line->name->inlined)
		text_add(&cells[0], STYLE_DIM, " (inlined)");
	else if (stack_line_needs_offset(line) ||
		 (!line->name->symbol && location_symbol_offset(location)))
		text_printf(&cells[0], STYLE_DIM, "+%#lx",
			    (unsigned long)location_symbol_offset(location));
	text_format_source_line(&words, line->name);
	text_take(&cells[1], STYLE_PLAIN, &words);
	if (location->language)
		text_add(&cells[2], STYLE_DIM, language_name(location->language));
	else if (location->object)
		text_add_outside(&cells[2], STYLE_DIM, path_basename(location->object));
}

static bool has_mangled_name(const struct stack *stack)
{
	for (struct stack_line line = { 0 }; stack_next_line(stack, &line);) {
		const char *name = line.name->symbol;

		if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
			return true;
	}
	return false;
}

static void add_folded_count(struct document *document, const struct stack *stack, size_t listed)
{
	size_t all = 0, repeated = 0;

	for (struct stack_line line = { 0 }; stack_next_line(stack, &line); all++) {
		size_t folded = runtime_is_folded() ? recursion_after(stack, &line).folded : 0;

		line.next_frame += folded;
		repeated += folded;
	}
	if (repeated)
		document_printf(document, STYLE_DIM, "[%zu recursive frames folded (F)]", repeated);
	if (all > listed)
		document_printf(document, STYLE_DIM, "[%zu C frame%s folded (F)]", all - listed,
				plural(all - listed));
}

void document_add_stack(struct document *document, const struct stack *stack, int width)
{
	VECTOR(struct text) cells = { 0 };
	size_t first = document->count;
	int widths[3] = { 0 };

	for (struct stack_line line = { 0 }; next_listed_line(stack, &line);) {
		struct recursion recursion = listed_recursion(stack, &line);
		struct text row[3] = { 0 };

		format_frame(&line, row);
		if (recursion.folded)
			text_printf(&row[0], STYLE_WARNING, " %s%zu", glyph(GLYPH_TIMES),
				    1 + recursion.folded / recursion.period);
		for (size_t i = 0; i < ARRAY_SIZE(row); i++) {
			widths[i] = MAX(widths[i], row[i].width);
			vector_push(&cells, row[i]);
		}
		add_line(document)->frame = line;
	}
	widths[1] = MIN(widths[1], MAX(width - widths[0] - widths[2] - 4, width / 3));
	widths[0] =
		MIN(widths[0], MAX(width - widths[1] - MIN(widths[2], width / 4) - 4, width / 3));
	for (size_t i = 0; i < cells.count; i++) {
		struct document_line *line = &document->items[first + i / 3];
		int start = i % 3 == 0 ?
				    0 :
				    widths[0] + 2 + (i % 3 == 2 && widths[1] ? widths[1] + 2 : 0);

		line->indent = 4;
		if (start && cells.items[i].width)
			text_pad(&line->text, MAX(start, line->text.width + 2));
		text_append(&line->text, &cells.items[i]);
		text_free(&cells.items[i]);
	}
	vector_free(&cells);
	add_folded_count(document, stack, document->count - first);
	if (stack && stack->end != STACK_COMPLETE)
		document_printf(document, STYLE_WARNING, "[%s]", stack_end_text(stack->end));
	if (optional_part_lacking(OPTIONAL_DEMANGLER) && has_mangled_name(stack))
		document_printf(document, STYLE_WARNING, "[%s]",
				optional_part_lacking(OPTIONAL_DEMANGLER));
}

void document_free(struct document *document)
{
	vector_for_each(line, document)
		text_free(&line->text);
	vector_free(document);
}

/* Where the row that starts at @start ends: after a space if one is near, else at the edge. */
static size_t row_end(const struct text *text, size_t start, int room, int *used)
{
	size_t at = start, after_space = 0;
	int width_at_space = 0, width;
	uint32_t code;

	for (*used = 0; at < text->bytes.length;) {
		size_t size = text_character(text, at, &code, &width);

		if (*used + width > room && at > start)
			break;
		at += size;
		*used += width;
		if (code == ' ' && *used > room * 2 / 3) {
			after_space = at;
			width_at_space = *used;
		}
	}
	if (at == text->bytes.length || !after_space)
		return at;
	*used = width_at_space;
	return after_space;
}

static void add_wrapped(struct document *out, const struct document_line *line, int width)
{
	const struct text *text = &line->text;

	for (size_t start = 0, end; start < text->bytes.length; start = end) {
		struct document_line *row = add_line(out);
		int used;

		row->frame = line->frame;
		text_pad(&row->text, start ? MIN(line->indent, width / 2) : 0);
		end = row_end(text, start, width - row->text.width, &used);
		text_append(&row->text, &(struct text){ { text->bytes.data + start, end - start },
							{ text->styles.data + start, end - start },
							used });
	}
}

void document_wrap(struct document *document, int width)
{
	struct document wrapped = { 0 };

	vector_for_each(line, document) {
		if (line->text.width <= width || line->is_heading) {
			vector_push(&wrapped, *line);
			continue;
		}
		add_wrapped(&wrapped, line, width);
		text_free(&line->text);
	}
	vector_free(document);
	*document = wrapped;
}

static void draw_line(const struct document_line *line, struct rect area, int y, bool selected)
{
	struct text title = { 0 };

	if (!line->is_heading || selected) {
		canvas_draw(area, y, &line->text, 0, selected ? STYLE_SELECTED : STYLE_PLAIN);
		return;
	}
	text_append(&title, &line->text);
	canvas_rule(area, y, &title);
}

int document_draw(struct document *document, struct rect area)
{
	document_draw_scrolled(document, area, &(struct scroller){ 0 }, false);
	return (int)document->count;
}

void document_draw_scrolled(struct document *document, struct rect area, struct scroller *scroller,
			    bool marks_selection)
{
	document_wrap(document, area.width);

	size_t end = scroller_fit(scroller, document->count, area.height);

	for (size_t i = scroller->top; i < end; i++)
		draw_line(&document->items[i], area, (int)(i - scroller->top),
			  marks_selection && i == scroller->selected);
}

bool document_scroll(struct scroller *scroller, enum action action, size_t rows)
{
	scroller->selected = scroller->top;

	bool moved = scroller_act(scroller, action, rows - MIN(rows, scroller->height) + 1);

	scroller->top = scroller->selected;
	return moved;
}

void document_format(const struct document *document, struct buffer *out)
{
	vector_for_each(line, document) {
		buffer_add_text(out, line->is_heading ? "\n" : "");
		buffer_add(out, line->text.bytes.data, line->text.bytes.length);
		buffer_add_text(out, line->is_heading ? ":\n" : "\n");
	}
}
