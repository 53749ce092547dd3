/* What panes, views and dialogs may ask of the screen. All of it is for the screen's own thread. */
#pragma once

#include <ttop/engine/control.h>
#include <ttop/engine/event_types.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/status.h>

#include "ui/terminal/canvas.h"
#include "ui/terminal/keys.h"

struct dialog;
struct pane;
struct screen;

/* A dialog lies over the pane and takes the keys. It has no input loop of its own. */
struct dialog_class {
	/* @area is what lies between the header and the key bar. What is below has been drawn. */
	void (*draw)(struct dialog *dialog, struct rect area);
	/*
	 * Returns whether the key was used. If not, Esc and q close the dialog; ? and Ctrl-L work.
	 */
	bool (*key)(struct dialog *dialog, int key);
	void (*add_hints)(struct dialog *dialog, struct hints *hints);
	void (*free)(struct dialog *dialog);
	bool takes_text;       /* makes Alt-b, Alt-f, Alt-d and Alt-Backspace editing keys */
	bool shares_pane_keys; /* pausing and running again work through it */
};

/* Embed it in the dialog's own state. */
struct dialog {
	const struct dialog_class *class;
	struct screen *screen;
	bool closed;
};

void dialog_open(struct screen *screen, struct dialog *dialog, const struct dialog_class *class);
/* It is freed once the key at hand has been handled. */
void dialog_close(struct dialog *dialog);

struct engine *screen_engine(const struct screen *screen);
const struct trace_info *screen_info(const struct screen *screen);
/* NULL if this build has no such pane. */
struct pane *screen_pane(const struct screen *screen, enum source_id source);
struct pane *screen_current_pane(const struct screen *screen);
/* Also closes the dialogs that are open. */
void screen_show_pane(struct screen *screen, enum source_id source);
/* What the user searches for, or NULL. */
const char *screen_search(const struct screen *screen);
/* The lines typed earlier into prompts of this @purpose. */
struct name_list *screen_history(struct screen *screen, const char *purpose);

/* Shows a line above the key bar for a while. */
void screen_notice(struct screen *screen, const char *format, ...) PRINTF_LIKE(2);
/* Asks for a new frame soon. Keys, new events and finished jobs do so by themselves. */
void screen_invalidate(struct screen *screen);

enum job_place {
	JOB_OWN_THREAD, /* ttop waits for it before it quits */
	JOB_CONTROL,	/* the engine's control thread */
	/* Its own thread, abandoned on quitting: so it may use nothing but its own context. */
	JOB_MAY_HANG,
};

struct job;

struct job_class {
	enum job_place place;
	job_function *work;
	/* Optional; on the screen's thread. @owner is NULL after job_disown(). */
	void (*done)(void *owner, void *context);
	job_function *free; /* optional: after done() */
};

/* Work that must not hold up a key. The handle is valid until done() is called. */
struct job *job_start(struct screen *screen, const struct job_class *class, void *owner,
		      void *context);
/* Call it when the owner is freed before its job is done. @job may be NULL. */
void job_disown(struct job *job);
