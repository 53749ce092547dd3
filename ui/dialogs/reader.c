#include "common.h"

#define WIDEST 100

struct reader {
	struct dialog dialog;
	char *title;
	struct document document;
	struct scroller scroller;
	size_t rows; /* after the latest wrapping */
};

static struct reader *reader_of(struct dialog *dialog)
{
	return container_of(dialog, struct reader, dialog);
}

static void draw(struct dialog *dialog, struct rect area)
{
	struct reader *reader = reader_of(dialog);
	struct document page = { 0 };

	vector_for_each(line, &reader->document) {
		struct document_line copy = *line;

		copy.text = (struct text){ 0 };
		text_append(&copy.text, &line->text);
		vector_push(&page, copy);
	}
	document_wrap(&page, MIN(WIDEST, area.width) - 4);
	reader->rows = page.count;

	struct rect frame = rect_centre(area, WIDEST, (int)page.count + 2);
	struct rect inside = canvas_box(frame, reader->title);
	struct text more = { 0 };

	document_draw_scrolled(&page, inside, &reader->scroller, false);
	if (reader->scroller.top + inside.height < page.count) {
		text_printf(&more, STYLE_DIM, "more below %s", glyph(GLYPH_DESCENDING));
		canvas_rule(rect_inset(frame, 1), frame.height - 1, &more);
	}
	document_free(&page);
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct reader *reader = reader_of(dialog);
	enum action action = key == ' ' ? ACTION_PAGE_DOWN : action_of_key(key);

	if (action != ACTION_HELP && action != ACTION_OPEN)
		return document_scroll(&reader->scroller, action, reader->rows);
	dialog_close(dialog);
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	hints_add_key(hints, "Up/Down", "Scroll");
	hints_add_key(hints, "Space", "Next page");
	hints_add(hints, ACTION_BACK, "Close");
}

static void free_reader(struct dialog *dialog)
{
	struct reader *reader = reader_of(dialog);

	document_free(&reader->document);
	free(reader->title);
	free(reader);
}

void reader_open(struct screen *screen, const char *title, struct document *document)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_reader };
	struct reader *reader = xnew(struct reader);

	reader->title = xstrdup(title);
	reader->document = *document;
	reader->rows = document->count;
	*document = (struct document){ 0 };
	dialog_open(screen, &reader->dialog, &class);
}
