/* The dialog that adds or edits a probe. It asks the source for everything, and never waits. */
#pragma once

#include "form.h"
#include "probes.h"
#include "ui/widgets/chooser.h"

/* A request to the source, which is sent again only when its text changes. */
struct inquiry {
	struct probe_request *request;
	bool answered; /* its answer has been used */
};

struct editor {
	struct dialog dialog;
	struct probes_pane *pane;
	char *replaced; /* the key of the probe that is edited, or NULL */
	struct form form;
	enum input focus;

	struct inquiry lists[2]; /* a synthetic event carries the fields of two events */
	struct chooser chooser;
	enum input chooser_input; /* whose choices it holds */
	bool moved;		  /* the user has moved in it since typing */
	VECTOR(int) held_keys;	  /* keys that wait until the list has loaded */

	struct probe_request *preview;	    /* pending */
	struct probe_request *last_preview; /* the latest that came */
	struct probe_request *submitted;    /* pending, or failed and shown */
};

/* offers.c */

/* Returns whether the list has changed. */
bool offers_update(struct editor *editor);
bool offers_are_loading(const struct editor *editor);
/* The text that the highlighted choice would give the focused input, or NULL. The caller frees. */
char *offers_highlighted(struct editor *editor);
/* Puts the highlighted choice in place of the word at the cursor. False if there is none. */
bool offers_pick(struct editor *editor);
/* Goes into the members of the highlighted choice. False if it has none. */
bool offers_descend(struct editor *editor);
/* What has been typed of the word at the cursor. */
size_t offers_typed_length(struct editor *editor);
/* Whether the word at the cursor ends with "->" or ".", so that a member has to be picked. */
bool offers_await_member(struct editor *editor);
void offers_free(struct editor *editor);

/* recipes.c */

/* Offers the recipes, and fills the form with the one that is chosen. */
void recipes_open(struct editor *editor);

/* editor_draw.c */

void editor_draw(struct dialog *dialog, struct rect area);
/* Why this kernel or this user cannot have the kind; NULL if it can. */
const char *editor_lacks(const struct editor *editor, enum form_kind kind);
