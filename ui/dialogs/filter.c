/* Choosing a filter: in a prompt that takes effect as the user types, or from a row. */
#include <ctype.h>
#include <ttop/base/errnos.h>

#include "common.h"
#include "ui/columns.h"
#include "ui/screen/screen_private.h"

struct filtering {
	struct pane *pane;
	char *earlier; /* what Esc goes back to */
};

static int apply_filter(struct pane *pane, const char *text, size_t *column, struct error *err)
{
	struct filter *filter = NULL;
	struct name_list known = { 0 };

	if (text[strspn(text, " ")] && !(filter = filter_parse(text, column, err)))
		return -1;
	engine_list_fields(pane->engine, &known);

	int result = filter ? filter_check_fields(filter, &known, column, err) : 0;

	name_list_free(&known);
	filter_free(filter);
	return result ? result : pane_set_filter(pane, text, column, err);
}

static int choose_filter(struct pane *pane, const char *text, size_t *column, struct error *err)
{
	if (apply_filter(pane, text, column, err))
		return -1;
	if (pane->class->filter_chosen)
		pane->class->filter_chosen(pane);
	return 0;
}

static void filter_changed(void *context, const char *text, struct text *remark)
{
	struct error err;
	size_t column;

	if (apply_filter(((struct filtering *)context)->pane, text, &column, &err))
		text_add(remark, STYLE_DIM, "incomplete ");
}

static int filter_accept(void *context, const char *text, size_t *column, struct error *err)
{
	return choose_filter(((struct filtering *)context)->pane, text, column, err);
}

static void filter_cancel(void *context)
{
	struct filtering *filtering = context;
	struct error ignored;
	size_t column;

	pane_set_filter(filtering->pane, filtering->earlier, &column, &ignored);
}

static size_t word_start(const char *text, size_t end)
{
	while (end && (isalnum((unsigned char)text[end - 1]) || text[end - 1] == '_'))
		end--;
	return end;
}

static size_t filter_complete(void *context, const char *text, struct name_list *words)
{
	size_t start = word_start(text, strlen(text)), field_end = start;

	while (field_end && strchr("=!~<>", text[field_end - 1]))
		field_end--;
	if (field_end == start)
		engine_list_fields(((struct filtering *)context)->pane->engine, words);
	else if (!strncmp(text + word_start(text, field_end), "errno", strlen("errno")))
		for (int number = 1; number <= ERRNO_MAX; number++)
			if (errno_name(number))
				name_list_add(words, errno_name(number));
	return start;
}

static void free_filtering(void *context)
{
	free(((struct filtering *)context)->earlier);
	free(context);
}

void filter_prompt_open(struct pane *pane)
{
	struct filtering *filtering = xnew(struct filtering);

	filtering->pane = pane;
	filtering->earlier = xstrdup(pane->filter_text ? pane->filter_text : "");
	prompt_open(pane->screen, &(struct prompt_options){ .label = FILTER_PROMPT,
							    .initial = filtering->earlier,
							    .context = filtering,
							    .changed = filter_changed,
							    .accept = filter_accept,
							    .cancel = filter_cancel,
							    .complete = filter_complete,
							    .free_context = free_filtering });
}

void filter_like_selected(struct pane *pane, bool keep)
{
	struct view *view = pane_view(pane);
	struct buffer like = { 0 }, filter = { 0 };
	struct error err;
	size_t column;

	if (view->class->format_like)
		view->class->format_like(view, &like);
	else if (pane_selected_event(pane))
		grouping_format_filter(pane_groupings(pane->class), pane_selected_event(pane),
				       &like);
	if (pane->filter)
		buffer_printf(&filter,
			      filter_is_alternative(pane->filter) ? "(%s) and " : "%s and ",
			      pane->filter_text);
	buffer_printf(&filter, keep ? "%s" : "not (%s)", buffer_text(&like));
	if (!like.length)
		screen_notice(pane->screen, "No filter can describe this row.");
	else if (choose_filter(pane, buffer_text(&filter), &column, &err))
		screen_notice(pane->screen, "%s", err.text);
	buffer_free(&like);
	buffer_free(&filter);
}
