/* Lines of styled text that wrap instead of being cut. A zeroed one is empty. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/callchain/stack.h>

#include "scroller.h"
#include "ui/terminal/canvas.h"

struct document_line {
	struct text text;
	int indent;		 /* of the rows that continue it */
	bool is_heading;	 /* drawn as a rule */
	struct stack_line frame; /* if it shows one */
};

struct document {
	VECTOR_FIELDS(struct document_line);
};

/* These return the new line's text, which is valid until the next line is added. */
struct text *document_add(struct document *document);
struct text *document_printf(struct document *document, enum style style, const char *format, ...)
	PRINTF_LIKE(3);
/* Adds one line for each line of @lines. */
void document_add_lines(struct document *document, const char *lines);
/* A line that begins with a dim @label, and whose rest lines up with others like it. */
struct text *document_add_labelled(struct document *document, const char *label);
void document_add_heading(struct document *document, const char *title);
/* A line for each frame, in columns for @width, and why the stack stops if it is not whole. */
void document_add_stack(struct document *document, const struct stack *stack, int width);
void document_free(struct document *document);

/* Splits the lines that are wider than @width. */
void document_wrap(struct document *document, int width);
/* Wraps, and draws as much as fits. Returns the number of rows in all. */
int document_draw(struct document *document, struct rect area);
/* Wraps, and draws the part that @scroller chooses, with its selected row marked if asked. */
void document_draw_scrolled(struct document *document, struct rect area, struct scroller *scroller,
			    bool marks_selection);
/* Moves the page itself, for a document without a selection. */
bool document_scroll(struct scroller *scroller, enum action action, size_t rows);
/* As plain text. */
void document_format(const struct document *document, struct buffer *out);
