/* Formats the parts of an event for the preview, the inspector and snapshots. */
#include <ttop/base/escape.h>
#include <ttop/explain/cause.h>
#include <ttop/explain/path_failure.h>
#include <ttop/formats/output.h>

#include "inspector.h"
#include "ui/columns.h"
#include "ui/screen/lookups.h"
#include "ui/screen/screen_private.h"

static void add_summary(const struct event *event, struct document *document)
{
	const char *name = event->type->name, *error = value_text(event_role(event, ROLE_ERRNO));
	struct text *line = document_add(document);
	struct buffer summary = { 0 };

	event_format_summary(&summary, event);
	text_take(line, event->flags & EVENT_FATAL ? STYLE_ERROR : STYLE_PLAIN, &summary);
	document->items[document->count - 1].indent = 2;

	const char *text = buffer_text(&line->bytes), *result = NULL;

	if (name && !strncmp(text, name, strlen(name)))
		memset(line->styles.data, STYLE_TITLE, strlen(name));
	for (const char *at = text; error && *error && (at = strstr(at, error)); at++)
		result = at;
	if (result)
		memset(line->styles.data + (result - text), STYLE_ERROR, strlen(error));
}

void event_format_origin(struct screen *screen, const struct event *event, struct text *out)
{
	const struct task *task = event->task;
	struct value duration = event_role(event, ROLE_DURATION);

	if (task) {
		text_add_outside(out, STYLE_STRONG, task->comm);
		text_printf(out, STYLE_PLAIN, "/%d", task->tid);
		text_add(out, STYLE_PLAIN, task->containers ? " in " : "");
		column_format_container(out, event);
		text_separate(out);
	}
	text_add_time(out, STYLE_PLAIN, screen_info(screen), event->time_ns, false);
	if (task && task->uid != UID_UNKNOWN) {
		text_separate(out);
		text_printf(out, STYLE_PLAIN, "uid %u", task->uid);
	}
	if (event->cpu >= 0) {
		text_separate(out);
		text_printf(out, STYLE_PLAIN, "cpu %d", event->cpu);
	}
	if (duration.kind != VALUE_NONE) {
		text_separate(out);
		text_add_value(out, STYLE_PLAIN, duration);
	}
}

/* Adds the stored cause. With @looks, also checks the path now and adds any difference. */
static void add_explanation(struct screen *screen, const struct event *event, bool looks,
			    struct document *document)
{
	looks &= !screen->status.recorded && path_failure_applies(event);

	const struct buffer *now = looks ? lookup_path_failure(screen, event) : NULL;
	struct buffer cause = { 0 };
	bool has_cause = cause_format(&cause, event);

	if (has_cause && now && cause_equals(event, now->data)) {
		text_add(document_add_labelled(document, "cause, as of now:"), STYLE_WARNING,
			 now->data);
		buffer_free(&cause);
		return;
	}
	if (has_cause)
		text_take(document_add_labelled(document, "cause:"), STYLE_WARNING, &cause);
	if (now && now->length)
		text_add(document_add_labelled(document, "as of now:"), STYLE_WARNING, now->data);
	else if (looks && !now && lookup_is_stuck(screen, LOOKUP_PATH))
		text_add(document_add_labelled(document, "as of now:"), STYLE_DIM,
			 "the file system does not answer");
	else if (looks && !now && !has_cause)
		text_add(document_add_labelled(document, "as of now:"), STYLE_DIM, "looking...");
}

static void add_pane_part(struct screen *screen, const struct event *event, bool brief,
			  struct document *document)
{
	struct pane *pane = screen_pane(screen, event->type->source->id);

	if (pane && pane->class->describe_event)
		pane->class->describe_event(pane, event, brief, document);
}

void inspector_add_head(struct screen *screen, const struct event *event, struct document *document)
{
	add_summary(event, document);
	event_format_origin(screen, event, document_add(document));
	add_explanation(screen, event, true, document);
}

static void add_command_line(struct document *document, const char *words, size_t length,
			     const char *comm)
{
	struct buffer line = { 0 };

	command_line_format(&line, words, length, comm);
	if (length)
		text_take(document_add_labelled(document, "command"), STYLE_PLAIN, &line);
}

static void add_user(struct screen *screen, const struct task *task, struct document *document)
{
	const struct credentials *ids = task_credentials(task);
	const struct buffer *name =
		screen->status.recorded ? NULL : lookup_user_name(screen, task->uid);
	struct text *line = document_add_labelled(document, "user");

	if (name && name->length) {
		text_add_outside(line, STYLE_PLAIN, name->data);
		text_add(line, STYLE_PLAIN, ", ");
	}
	text_printf(line, STYLE_PLAIN, "uid %u", task->uid);
	if (!ids)
		return;
	if (ids->uid != ids->euid)
		text_printf(line, STYLE_PLAIN, ", real uid %u", ids->uid);
	text_printf(line, STYLE_PLAIN, ", gid %u", ids->fsgid);
	for (uint32_t i = 0; i < MIN(ids->group_count, CREDENTIALS_MAX_GROUPS); i++)
		text_printf(line, STYLE_PLAIN, "%s%u", i ? " " : ", groups ", ids->groups[i]);
	if (ids->capabilities && ids->euid)
		text_printf(line, STYLE_PLAIN, ", capabilities %#llx",
			    (unsigned long long)ids->capabilities);
}

static void add_containers(const struct string *chain, struct document *document)
{
	struct container container;

	for (size_t at = 0; container_next(chain, &at, &container);) {
		struct text *line = document_add_labelled(document, "within");
		struct buffer words = { 0 };

		container_format(&words, &container);
		if (*container.id && strcmp(container.id, container.name))
			buffer_printf(&words, ", id %s", container.id);
		text_add_outside(line, STYLE_PLAIN, buffer_text(&words));
		buffer_free(&words);
	}
}

void inspector_add_process(struct screen *screen, const struct event *event,
			   struct document *document)
{
	const struct task *task = event->task;
	const struct buffer *words;

	if (!task)
		return;
	document_add_heading(document, "Process");
	if (task->command_line)
		add_command_line(document, task->command_line->text, task->command_line->length,
				 task->comm);
	else if (!screen->status.recorded && (words = lookup_command_line(screen, task)))
		add_command_line(document, words->data, words->length, task->comm);
	text_printf(document_add_labelled(document, "pid"), STYLE_PLAIN, "%d", task->pid);
	if (task->parents && task->parents->length)
		text_add_outside(document_add_labelled(document, "parents"), STYLE_PLAIN,
				 task->parents->text);
	if (task->uid != UID_UNKNOWN)
		add_user(screen, task, document);
	add_containers(task->containers, document);
	if (task->cgroup)
		text_add_outside(document_add_labelled(document, "cgroup"), STYLE_PLAIN,
				 task->cgroup->text);
}

void inspector_add_all(struct screen *screen, const struct event *event, int width,
		       struct document *document)
{
	inspector_add_head(screen, event, document);
	add_pane_part(screen, event, false, document);
	if (event->stack) {
		document_add_heading(document, "Callchain");
		document_add_stack(document, event->stack, width);
	}
	inspector_add_process(screen, event, document);
}

/* Drops the C library's frames if needed, so that the program's own line is visible. */
static void show_call_site(const struct event *event, struct document *document, size_t first_frame,
			   int rows)
{
	struct stack_line site;
	size_t at = first_frame;

	if (!event_call_site(event, &site))
		return;
	while (at < document->count && (document->items[at].frame.frame != site.frame ||
					document->items[at].frame.name != site.name))
		at++;
	if (at == document->count || at + 1 < (size_t)rows || at < first_frame + 2)
		return;

	size_t skipped = MIN(at - first_frame, at + 3 - rows);

	for (size_t i = 0; i < skipped; i++)
		text_free(&document->items[first_frame + i].text);
	vector_remove(document, first_frame + 1, skipped - 1);
	text_printf(&document->items[first_frame].text, STYLE_DIM, "%s %zu inner frames",
		    glyph(GLYPH_ELLIPSIS), skipped);
}

void preview_draw(struct screen *screen, const struct event *event, struct rect area,
		  bool is_chosen)
{
	struct document document = { 0 };
	struct text title = { 0 };

	if (event)
		event_format_origin(screen, event, &title);
	canvas_rule(rect_take_top(&area, 1), 0, &title);
	if (!event)
		return;
	area = rect_inset(area, 1);
	add_summary(event, &document);
	/*
	 * Checks the path only for a row that stays selected, since the file system may be remote.
	 */
	add_explanation(screen, event, is_chosen, &document);
	add_pane_part(screen, event, true, &document);
	document_wrap(&document, area.width);

	size_t first_frame = document.count;

	document_add_stack(&document, event->stack, area.width);
	show_call_site(event, &document, first_frame, area.height);
	for (size_t i = 0; i < document.count; i++)
		canvas_draw(area, (int)i, &document.items[i].text, 0, STYLE_PLAIN);
	document_free(&document);
}
