/* Dialogs that any pane can use. Each takes over its @context, if given a free_context(). */
#pragma once

#include "ui/screen/screen.h"
#include "ui/widgets/chooser.h"
#include "ui/widgets/document.h"
#include "ui/widgets/line_edit.h"

#define NO_COLUMN SIZE_MAX

/* One line of input above the key bar. All callbacks but accept() are optional. */
struct prompt_options {
	const char *label;   /* it also names the prompt's history; not copied */
	const char *initial; /* may be NULL */
	void *context;
	/* After each change. @remark is shown at the right of the line. */
	void (*changed)(void *context, const char *text, struct text *remark);
	/* On failure the prompt stays, with the message under *@column, or NO_COLUMN. */
	int (*accept)(void *context, const char *text, size_t *column, struct error *err);
	void (*cancel)(void *context);
	/* For Tab: adds the words that could stand at the end of @text, and returns their start. */
	size_t (*complete)(void *context, const char *text, struct name_list *words);
	void (*free_context)(void *context);
};

void prompt_open(struct screen *screen, const struct prompt_options *options);

/* A fuzzy search in a list that loads in the background. */
struct picker_options {
	const char *title; /* not copied */
	const char *initial;
	bool matches_details;
	bool accepts_typed; /* Enter takes the typed text if nothing matches, or it is a glob */
	/* On a thread of its own, so it may use only @context, and only to read. */
	int (*load)(void *context, struct choices *choices, struct error *err);
	struct choices ready; /* without load(): the list, which the picker takes over */
	bool load_may_hang;   /* see JOB_MAY_HANG */
	void *context;
	/* Optional: a line under the list, such as a count of matches. */
	void (*describe)(void *context, const char *typed, const struct choices *all,
			 struct text *line);
	/* @choice is NULL for typed text. On failure the picker stays, with the message. */
	int (*choose)(void *context, const struct choice *choice, const char *typed,
		      struct error *err);
	void (*free_context)(void *context);
};

void picker_open(struct screen *screen, const struct picker_options *options);

/* A question that only y answers with yes. */
struct confirm_options {
	const char *title;    /* not copied */
	const char *question; /* copied; a newline starts a paragraph */
	void *context;
	void (*yes)(void *context);
	void (*free_context)(void *context);
};

void confirm_open(struct screen *screen, const struct confirm_options *options);

/* Text to read and scroll. It takes over @document. */
void reader_open(struct screen *screen, const char *title, struct document *document);
