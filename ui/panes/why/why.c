#include "why.h"

#include <ttop/base/units.h>
#include <ttop/sources/syscalls.h>

#include "ui/dialogs/common.h"
#include "ui/dialogs/inspector.h"

static void refresh(struct why_panel *panel, struct pane *pane)
{
	why_status_free(&panel->status);
	panel->status = why_status(syscalls_why(pane->source));
}

static bool command_has_ended(struct pane *pane)
{
	struct target target = engine_copy_target(pane->engine);
	struct engine_status status = engine_status(pane->engine);
	/* Processes that the command left running may still repeat the failure. */
	bool ended = target.command.count && !status.command && (status.ended || target.all);

	target_free(&target);
	return ended;
}

static void run_again(void *engine)
{
	engine_retarget(engine, NULL);
}

/* Asks before each new run, since the command may have side effects. */
static void offer_to_run_again(struct why_panel *panel, struct pane *pane)
{
	if (panel->status.phase == WHY_PREPARING ||
	    (panel->offered && panel->offered_sightings == panel->status.sightings) ||
	    !command_has_ended(pane))
		return;
	panel->offered = true;
	panel->offered_sightings = panel->status.sightings;

	const char *question =
		panel->status.sightings ?
			"The failure came again, but was not seen whole.\nRun the command once "
			"more?" :
			"The command has ended, and the failure must come once more for ttop to "
			"see "
			"where it comes from.\nRun the command again?";

	confirm_open(pane->screen,
		     &(struct confirm_options){ "Why", question, pane->engine, run_again });
}

static void show_note(struct pane *pane, const struct why_status *status)
{
	struct document document = { 0 };

	document_printf(&document, STYLE_PLAIN, "No answer: %s", status->note.text);
	reader_open(pane->screen, "Why", &document);
}

void why_panel_tick(struct why_panel *panel, struct pane *pane)
{
	const struct why_status *status = &panel->status;
	bool shown = screen_current_pane(pane->screen) == pane;

	if (!panel->awaits_answer)
		return;
	refresh(panel, pane);
	screen_invalidate(pane->screen);
	panel->awaits_answer = why_is_waiting(status->phase);
	if (panel->awaits_answer && shown)
		offer_to_run_again(panel, pane);
	else if (status->phase == WHY_ANSWERED && shown)
		inspector_open(pane->screen, status->answer);
	else if (status->phase == WHY_ANSWERED)
		screen_notice(pane->screen, "Why has its answer: inspect the failure in pane 1.");
	else if (status->phase == WHY_GAVE_UP && shown)
		show_note(pane, status);
	else if (status->phase == WHY_GAVE_UP)
		screen_notice(pane->screen, "Why has no answer: %s", status->note.text);
}

static bool is_explained(const struct event *event)
{
	return event_field(event, "origin").kind == VALUE_LIST ||
	       event_field(event, "ran_through").kind == VALUE_LIST;
}

bool why_panel_act_on_event(struct why_panel *panel, struct pane *pane, const struct event *event,
			    enum action action)
{
	if (action != ACTION_WHY)
		return false;
	if (!(event->flags & EVENT_FAILED) || event_role(event, ROLE_ERRNO).kind == VALUE_NONE) {
		screen_notice(pane->screen, "Why explains an errno, and this is no failed call.");
	} else if (pane_is_recorded(pane)) {
		screen_notice(pane->screen,
			      "Why needs a live target. Record with --why to keep origins.");
	} else {
		why_watch(syscalls_why(pane->source), event);
		panel->awaits_answer = true;
		panel->offered = false;
		refresh(panel, pane);
	}
	return true;
}

bool why_panel_act(struct why_panel *panel, struct pane *pane, enum action action)
{
	if (action != ACTION_BACK || !panel->awaits_answer)
		return false;
	why_cancel(syscalls_why(pane->source));
	panel->awaits_answer = false;
	refresh(panel, pane);
	screen_notice(pane->screen, "The watch is cancelled.");
	return true;
}

static void add_progress(const struct why_status *status, struct pane *pane, struct text *line)
{
	uint64_t now_ns = monotonic_ns();

	if (command_has_ended(pane)) {
		text_add(line, STYLE_PLAIN, "The command has ended: R runs it again.");
	} else if (!status->running || engine_status(pane->engine).ended) {
		text_add(line, STYLE_PLAIN,
			 "Nothing is being traced: x starts, p chooses a target.");
	} else if (status->phase == WHY_PREPARING) {
		text_add(line, STYLE_PLAIN, "Arming the watch.");
	} else {
		text_printf(line, STYLE_PLAIN, "The watch is armed (%d s left).",
			    (int)((MAX(status->deadline_ns, now_ns) - now_ns) / NS_PER_S));
	}
}

void why_panel_draw_top(struct why_panel *panel, struct pane *pane, struct rect *area)
{
	const struct event *question = panel->status.question;
	struct text what = { 0 }, progress = { 0 }, cancel = { 0 };

	if (!panel->awaits_answer)
		return;
	text_add(&what, STYLE_PLAIN, " Why: waiting for ");
	text_add_outside(&what, STYLE_PLAIN, question->type->name);
	text_add(&what, STYLE_PLAIN, " to fail again with ");
	text_add_value(&what, STYLE_PLAIN, event_role(question, ROLE_ERRNO));
	if (event_role(question, ROLE_SUBJECT).kind != VALUE_NONE) {
		text_add(&what, STYLE_PLAIN, " on ");
		text_add_value(&what, STYLE_PLAIN, event_role(question, ROLE_SUBJECT));
	}
	canvas_put(rect_take_top(area, 1), 0, &what, STYLE_NOTICE);
	text_add(&progress, STYLE_PLAIN, " ");
	add_progress(&panel->status, pane, &progress);
	text_add(&cancel, STYLE_PLAIN, "Esc cancels ");
	canvas_put_ends(rect_take_top(area, 1), 0, &progress, &cancel, STYLE_NOTICE);
}

#define for_each_name(name, list)                   \
	for (const char *(name) = value_text(list); \
	     (name) < value_text(list) + (list).as.string->length; (name) += strlen(name) + 1)

static void add_place(const struct event *event, const char *place, struct text *line)
{
	struct buffer text = { 0 };

	if (!*place)
		return;
	why_format_line(&text, event, place);
	text_printf(line, STYLE_DIM, "  %s", buffer_text(&text));
	buffer_free(&text);
}

static void add_origin(const struct event *event, struct value origin, struct document *document)
{
	struct value places = event_field(event, "origin_lines");
	size_t at = 0;

	for_each_name(name, origin)
	{
		struct text *line = document_printf(document, STYLE_PLAIN, "  ");
		bool is_gap = !strcmp(name, WHY_GAP);

		if (is_gap)
			text_add(line, STYLE_WARNING,
				 WHY_GAP " a gap: what ran here was not seen to return");
		else
			text_add_outside(line, STYLE_KERNEL, name);
		if (!is_gap && name == value_text(origin)) {
			text_add(line, STYLE_STRONG, "  first returned ");
			text_add_value(line, STYLE_ERROR, event_role(event, ROLE_ERRNO));
		}
		if (places.kind == VALUE_LIST && at < places.as.string->length) {
			add_place(event, value_text(places) + at, line);
			at += strlen(value_text(places) + at) + 1;
		}
	}

	struct text *call = document_printf(document, STYLE_PLAIN, "  ");

	text_add_outside(call, STYLE_NAME, event->type->name);
	text_add(call, STYLE_DIM, "  the system call");
}

static void add_names(struct value list, const char *separator, struct text *line)
{
	for_each_name(name, list)
	{
		if (name != value_text(list))
			text_add(line, STYLE_DIM, separator);
		text_add_outside(line, STYLE_KERNEL, name);
	}
}

static void add_answer(const struct why_status *status, const struct event *answer, bool brief,
		       struct document *document)
{
	struct value origin = event_field(answer, "origin");

	if (origin.kind == VALUE_LIST && brief) {
		add_names(origin, " < ", document_printf(document, STYLE_DIM, "origin: "));
	} else if (origin.kind == VALUE_LIST) {
		add_origin(answer, origin, document);
	} else if (!brief) {
		document_printf(document, STYLE_WARNING,
				"What these functions returned cannot be seen%s%s.",
				status->note.text[0] ? ": " : " on this kernel", status->note.text);
		add_names(event_field(answer, "ran_through"), ", ",
			  document_printf(document, STYLE_PLAIN, "The call ran through: "));
	}
}

void why_panel_describe_event(struct why_panel *panel, struct pane *pane, const struct event *event,
			      bool brief, struct document *document)
{
	const struct why_status *status = &panel->status;
	bool asked = status->question && why_same_failure(status->question, event);
	const struct event *answer = is_explained(event) ? event : asked ? status->answer : NULL;

	if (answer && !brief)
		document_add_heading(document,
				     answer == event ? "Why" : "Why, as seen when it came again");
	if (answer) {
		add_answer(status, answer, brief, document);
	} else if (asked && panel->awaits_answer && !brief) {
		document_add_heading(document, "Why: waiting for this to come again");
		add_progress(status, pane, document_add(document));
	}
}

void why_panel_release(struct why_panel *panel)
{
	why_status_free(&panel->status);
}
