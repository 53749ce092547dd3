/* The search prompt, which takes effect as the user types. */
#include "common.h"
#include "ui/screen/screen_private.h"

static void set_search(struct screen *screen, const char *text)
{
	free(screen->search);
	screen->search = *text ? xstrdup(text) : NULL;
}

static void search_changed(void *context, const char *text, struct text *remark)
{
	struct screen *screen = context;
	struct view *view = pane_view(screen->pane);

	set_search(screen, text);
	if (*text && !(view->class->find && view->class->find(view, text, 0)))
		text_add(remark, STYLE_ERROR, "not found ");
}

static int search_accept(void *context, const char *text, size_t *column, struct error *err)
{
	set_search(context, text);
	return 0;
}

static void search_cancel(void *context)
{
	set_search(context, "");
}

void search_prompt_open(struct screen *screen)
{
	prompt_open(screen, &(struct prompt_options){ .label = "Search",
						      .context = screen,
						      .changed = search_changed,
						      .accept = search_accept,
						      .cancel = search_cancel });
}
