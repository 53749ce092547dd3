/* What the inspector shows of the selected frame: its source, or how to get its debug symbols. */
#include <ttop/base/file.h>
#include <ttop/engine/debug_files.h>
#include <ttop/formats/output.h>

#include "inspector.h"
#include "ui/screen/lookups.h"
#include "ui/screen/screen_private.h"

#define TAB_WIDTH 4

static void add_source_line(struct document *document, uint32_t number, bool marked,
			    const char *text, size_t length)
{
	struct text *line = document_printf(document, marked ? STYLE_WARNING : STYLE_DIM, "%s%5u ",
					    marked ? glyph(GLYPH_FOLDED) : " ", number);
	struct buffer expanded = { 0 };

	text_format_code(&expanded, text, MIN(length, 256), TAB_WIDTH);
	text_take(line, marked ? STYLE_STRONG : STYLE_PLAIN, &expanded);
}

static const struct lookup *source_of(struct screen *screen, const struct event *event,
				      const struct stack_line *line)
{
	if (!line || !line->frame || !line->name->file || !line->name->line)
		return NULL;
	return lookup_frame(screen, LOOKUP_SOURCE, event, line);
}

bool inspector_add_source(struct screen *screen, const struct event *event,
			  const struct stack_line *line, int rows, struct document *document)
{
	const struct lookup *source = source_of(screen, event, line);
	bool found = false;

	if (!source || !source->answer.length)
		return false;

	uint32_t marked = line->name->line, first = marked - MIN(marked - 1, (uint32_t)rows / 2);
	const char *at = source->answer.data, *end = at + source->answer.length;

	for (uint32_t number = 1; at < end && number < first + rows; number++) {
		const char *newline = memchr(at, '\n', end - at);
		size_t length = (newline ? newline : end) - at;

		if (number >= first)
			add_source_line(document, number, number == marked, at, length);
		found |= number >= first;
		at += length + 1;
	}
	return found;
}

bool frame_lacks_debug_file(const struct stack_line *line)
{
	return line && line->frame && !line->name->file &&
	       location_lacks_dwarf(line->frame->location);
}

static void add_debug_advice(struct screen *screen, const struct event *event,
			     const struct stack_line *line, struct document *document)
{
	const struct lookup *package = lookup_frame(screen, LOOKUP_PACKAGE, event, line);
	const char *servers = getenv("DEBUGINFOD_URLS");
	bool is_named = package && package->subject.length;
	bool has_advice = package && package->answer.length;

	if (is_named || !has_advice)
		text_add(document_add_labelled(document, "package"),
			 is_named ? STYLE_STRONG : STYLE_DIM,
			 is_named ? package->subject.data :
			 package  ? "none found; build it with -g, and do not strip it" :
				    "looking...");
	if (has_advice)
		text_add(document_add_labelled(document, "symbols"), STYLE_PLAIN,
			 package->answer.data);

	struct text *fetch = document_add_labelled(document, "key D");

	if (servers && *servers) {
		text_add(fetch, STYLE_PLAIN, "fetches them from ");
		text_add_outside(fetch, STYLE_PLAIN, servers);
	} else {
		text_add(fetch, STYLE_PLAIN,
			 "reads them once installed; with DEBUGINFOD_URLS set, fetches them");
	}
}

bool inspector_add_frame(struct screen *screen, const struct event *event,
			 const struct stack_line *line, int rows, struct text *title,
			 struct document *document)
{
	const struct lookup *source = source_of(screen, event, line);

	if (frame_lacks_debug_file(line)) {
		text_add_outside(title, STYLE_TITLE, path_basename(line->frame->location->object));
		text_add(title, STYLE_TITLE, " has no debug information");
		add_debug_advice(screen, event, line, document);
		return true;
	}
	if (!source || !source->subject.length)
		return false;
	if (!source->answer.length)
		text_add(document_add(document), STYLE_DIM,
			 screen->status.recorded ?
				 "A recording shows only files that every user may read." :
				 "The process's user may not read this file.");
	else if (!inspector_add_source(screen, event, line, rows, document))
		return false;
	text_add_outside(title, STYLE_TITLE, source->subject.data);
	return true;
}

void frame_fetch_debug_file(struct screen *screen, const struct stack_line *line)
{
	if (screen->status.recorded)
		screen_notice(screen, "a recording keeps the names that it was made with");
	else if (frame_lacks_debug_file(line))
		engine_fetch_debug_file(screen_engine(screen), line->frame->location);
	else
		screen_notice(screen, "select a frame whose file has no debug information");
}
