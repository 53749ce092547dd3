#include "chooser.h"

#include <ttop/base/fuzzy.h>

/* Ranks a match in the details below a substring of the name, and above a fuzzy match. */
#define DETAIL_SCORE 5000

void choices_add(struct choices *choices, const char *name, const char *detail, uint64_t id)
{
	vector_push(choices, (struct choice){ xstrdup(name), detail ? xstrdup(detail) : NULL, id });
}

void choices_free(struct choices *choices)
{
	vector_for_each(choice, choices) {
		free(choice->name);
		free(choice->detail);
	}
	vector_free(choices);
}

static int compare_matches(const void *a, const void *b)
{
	const struct chooser_match *first = a, *second = b;

	if (first->score != second->score)
		return COMPARE(second->score, first->score);
	return COMPARE(first->index, second->index);
}

static void match(struct chooser *chooser)
{
	const char *typed = chooser->typed ? chooser->typed : "";

	chooser->matches.count = 0;
	for (uint32_t i = 0; i < chooser->choices.count; i++) {
		const struct choice *choice = &chooser->choices.items[i];
		int32_t score = fuzzy_score(typed, choice->name);

		if (*typed && chooser->matches_details && choice->detail &&
		    strcasestr(choice->detail, typed))
			score = MAX(score, DETAIL_SCORE);
		if (score != FUZZY_NO_MATCH)
			vector_push(&chooser->matches, (struct chooser_match){ i, score });
	}
	if (*typed)
		vector_sort(&chooser->matches, compare_matches);
	chooser->scroller.selected = 0;
}

void chooser_set(struct chooser *chooser, struct choices *choices)
{
	choices_free(&chooser->choices);
	chooser->choices = *choices;
	*choices = (struct choices){ 0 };
	match(chooser);
}

void chooser_narrow(struct chooser *chooser, const char *typed)
{
	if (chooser->typed && !strcmp(chooser->typed, typed))
		return;
	free(chooser->typed);
	chooser->typed = xstrdup(typed);
	match(chooser);
}

static enum action movement_of(int key)
{
	return key == CONTROL('P') ? ACTION_UP :
	       key == CONTROL('N') ? ACTION_DOWN :
	       key == PRESS_UP || key == PRESS_DOWN || key == PRESS_PAGE_UP ||
			       key == PRESS_PAGE_DOWN ?
				     action_of_key(key) :
				     ACTION_NONE;
}

bool chooser_uses_key(int key)
{
	return movement_of(key) != ACTION_NONE;
}

bool chooser_key(struct chooser *chooser, int key)
{
	return scroller_act(&chooser->scroller, movement_of(key), chooser->matches.count);
}

static const struct choice *choice_at(const struct chooser *chooser, size_t row)
{
	return &chooser->choices.items[chooser->matches.items[row].index];
}

const struct choice *chooser_selected(const struct chooser *chooser)
{
	size_t row = chooser->scroller.selected;

	return row < chooser->matches.count ? choice_at(chooser, row) : NULL;
}

/* A path that is too long loses its first directories, since its end tells it apart. */
static void add_name(struct text *line, const struct choice *choice, int width)
{
	size_t rest = line->width + 1 + (choice->detail ? 2 + strlen(choice->detail) : 0);
	const char *name = choice->name, *next;

	while (*name == '/' && strlen(name) + rest > (size_t)width &&
	       (next = strchr(name + 1, '/')))
		name = next;
	if (name != choice->name)
		text_add(line, STYLE_DIM, glyph(GLYPH_ELLIPSIS));
	text_add_outside(line, STYLE_PLAIN, name);
}

void chooser_draw(struct chooser *chooser, struct rect area)
{
	struct scroller *scroller = &chooser->scroller;
	size_t end = scroller_fit(scroller, chooser->matches.count, area.height), widest = 0;

	for (size_t row = scroller->top; row < end; row++)
		widest = MAX(widest, strlen(choice_at(chooser, row)->name));
	for (size_t row = scroller->top; row < end; row++) {
		const struct choice *choice = choice_at(chooser, row);
		bool selected = row == scroller->selected;
		struct text line = { 0 };

		text_add(&line, STYLE_PLAIN, selected && !canvas_has_colour() ? ">" : " ");
		add_name(&line, choice, area.width);
		if (choice->detail) {
			text_pad(&line,
				 MAX((int)MIN(widest, (size_t)area.width / 2) + 1, line.width) + 2);
			text_add(&line, STYLE_DIM, choice->detail);
		}
		canvas_put(area, (int)(row - scroller->top), &line,
			   selected ? STYLE_SELECTED : STYLE_PLAIN);
	}
}

void chooser_free(struct chooser *chooser)
{
	choices_free(&chooser->choices);
	vector_free(&chooser->matches);
	free(chooser->typed);
	*chooser = (struct chooser){ 0 };
}
