#include <ttop/formats/recording.h>

#include "common.h"
#include "ui/screen/screen_private.h"

#define KEYS_WIDTH 15

static struct text *add_entry(struct document *document, const char *term, int width)
{
	struct text *line = document_printf(document, STYLE_STRONG, "%s", term);

	text_pad(line, width);
	document->items[document->count - 1].indent = width;
	return line;
}

static void add_filter_examples(struct document *document)
{
	static const char *const examples[][2] = {
		{ "nginx", "a word anywhere in the row" },
		{ "errno=ENOENT  comm!=sshd", "equal, not equal; Tab completes fields" },
		{ "path~/etc/*  path!~.mo", "matches a glob, or contains" },
		{ "duration>1ms  pid<=1000", "compares numbers and times" },
		{ "stack~load_config", "any function or file in the callchain" },
		{ "not a and (b or c)", "combines them" },
	};

	document_add_heading(document, "Filters");
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		text_add(add_entry(document, examples[i][0], 2 * KEYS_WIDTH - 3), STYLE_PLAIN,
			 examples[i][1]);
}

void help_open(struct screen *screen)
{
	struct document document = { 0 };

	if (screen->options.replay) {
		document_add_heading(&document, "This recording");
		document_add_lines(&document, replay_description(screen->options.replay));
	}
	for (const struct action_info *info = action_table; info->help; info++) {
		if (info->keys)
			text_add(add_entry(&document, info->keys, KEYS_WIDTH), STYLE_PLAIN,
				 info->help);
		else
			document_add_heading(&document, info->help);
	}
	add_filter_examples(&document);
	if (screen->notices.count)
		document_add_heading(&document, "Latest notices");
	vector_for_each(notice, &screen->notices)
		document_printf(&document, STYLE_PLAIN, "%s", notice->text);
	reader_open(screen, "Help for " PACKAGE_STRING, &document);
}
