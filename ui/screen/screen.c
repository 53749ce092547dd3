/* What panes, views and dialogs ask of the screen. */
#include <ttop/base/units.h>

#include "screen_private.h"

#define NOTICE_NS (4 * NS_PER_S)
#define NOTICE_NS_PER_BYTE (50 * NS_PER_MS)

struct engine *screen_engine(const struct screen *screen)
{
	return screen->options.engine;
}

const struct trace_info *screen_info(const struct screen *screen)
{
	return &screen->info;
}

struct pane *screen_pane(const struct screen *screen, enum source_id source)
{
	return source < SOURCE_COUNT ? screen->panes[source] : NULL;
}

struct pane *screen_current_pane(const struct screen *screen)
{
	return screen->pane;
}

const char *screen_search(const struct screen *screen)
{
	return screen->search;
}

void screen_invalidate(struct screen *screen)
{
	screen->needs_frame = true;
}

void screen_switch_to(struct screen *screen, struct pane *pane)
{
	if (!pane)
		return;
	vector_for_each(dialog, &screen->dialogs)
		dialog_close(*dialog);
	screen->pane = pane;
	screen_invalidate(screen);
}

void screen_show_pane(struct screen *screen, enum source_id source)
{
	screen_switch_to(screen, screen_pane(screen, source));
}

struct name_list *screen_history(struct screen *screen, const char *purpose)
{
	vector_for_each(history, &screen->histories)
		if (!strcmp((*history)->purpose, purpose))
			return &(*history)->lines;

	struct prompt_history *history = xnew(struct prompt_history);

	history->purpose = purpose;
	vector_push(&screen->histories, history);
	return &history->lines;
}

void screen_notice(struct screen *screen, const char *format, ...)
{
	struct buffer text = { 0 };

	buffer_add_arguments(&text, format);
	for (size_t i = screen->notices.count; i-- > 0;) {
		if (strcmp(screen->notices.items[i].text, buffer_text(&text)) &&
		    (i || screen->notices.count < KEPT_NOTICES))
			continue;
		free(screen->notices.items[i].text);
		vector_remove(&screen->notices, i, 1);
	}

	uint64_t until_ns = monotonic_ns() + NOTICE_NS + text.length * NOTICE_NS_PER_BYTE;

	vector_push(&screen->notices, (struct notice){ buffer_take(&text), until_ns });
	screen_invalidate(screen);
}

void dialog_open(struct screen *screen, struct dialog *dialog, const struct dialog_class *class)
{
	*dialog = (struct dialog){ class, screen };
	vector_push(&screen->dialogs, dialog);
	screen_invalidate(screen);
}

void dialog_close(struct dialog *dialog)
{
	dialog->closed = true;
	screen_invalidate(dialog->screen);
}

struct dialog *screen_top_dialog(const struct screen *screen)
{
	return screen->dialogs.count ? screen->dialogs.items[screen->dialogs.count - 1] : NULL;
}
