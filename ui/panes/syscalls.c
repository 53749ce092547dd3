/* Pane 1: failing syscalls, or all of them. */
#include <ttop/base/errnos.h>
#include <ttop/explain/background.h>
#include <ttop/sources/syscalls.h>

#include "ui/columns.h"
#include "ui/view.h"
#include "why/why.h"

struct syscalls_pane {
	struct pane pane;
	bool failing_only, shows_routine;
	bool was_failing_only; /* before it was ranked by time */
	bool captures_all;     /* the source was set to all calls while capture was running */
	uint64_t all_since_ns; /* 0 for the whole run */
	bool has_success;      /* among the events up to @checked */
	uint64_t checked;
	struct id_list named_errnos; /* routine ones that a filter has asked for */
	struct why_panel why;
};

static struct syscalls_pane *syscalls_of(struct pane *pane)
{
	return container_of(pane, struct syscalls_pane, pane);
}

static void format_result(struct text *out, const struct event *event)
{
	struct value error = event_role(event, ROLE_ERRNO);

	if (error.kind == VALUE_NONE)
		text_add_value(out, STYLE_PLAIN, event_field(event, "ret"));
	else
		text_add_value(out,
			       (event->flags & (EVENT_FAILED | EVENT_ROUTINE)) == EVENT_FAILED ?
				       STYLE_ERROR :
				       STYLE_DIM,
			       error);
}

static void format_subject(struct text *out, const struct event *event)
{
	struct value subject = event_role(event, ROLE_SUBJECT);
	struct buffer arguments = { 0 };

	if (subject.kind != VALUE_NONE) {
		text_add_value(out, STYLE_PLAIN, subject);
		return;
	}
	event_format_group(&arguments, event, "args", ", ");
	text_take(out, STYLE_DIM, &arguments);
}

#define COLUMN_CALL                                                    \
	{                                                              \
		{ "CALL", 8, 18, .shrinks = true }, "name", STYLE_NAME \
	}
#define COLUMN_ERRNO                                     \
	{                                                \
		{ "ERROR", 5, 16 }, "errno", STYLE_ERROR \
	}
#define COLUMN_SUBJECT_OF(least_width)                                         \
	{                                                                      \
		{ "SUBJECT", (least_width), 0, .cut_start = true }, "subject", \
			.format = format_subject, .shows_repeats = true        \
	}
#define COLUMN_SUBJECT COLUMN_SUBJECT_OF(18)

static const struct event_column columns[] = {
	COLUMN_TIME,
	COLUMN_THREAD,
	COLUMN_CONTAINER,
	COLUMN_PLACE,
	COLUMN_CALL,
	{ { "RESULT", 6, 16 }, "errno", .format = format_result },
	{ { "TOOK", 4, 9, true, .drop_rank = SPARE_ROOM_RANK }, "duration_ns", STYLE_DIM },
	COLUMN_SUBJECT_OF(30),
	COLUMN_CALLER,
	{ { NULL } },
};

static const struct grouping groupings[] = {
	{ "call site",
	  { COLUMN_COMM, COLUMN_CALL, COLUMN_ERRNO, COLUMN_CALLER },
	  COLUMN_SUBJECT,
	  "script_subject" },
	{ "process", { COLUMN_COMM, COLUMN_PID }, COLUMN_SUBJECT },
	{ "syscall", { COLUMN_CALL }, COLUMN_SUBJECT },
	{ "errno", { COLUMN_ERRNO }, COLUMN_SUBJECT },
	{ "path", { { { "PATH", 16, 0, .cut_start = true }, "path" } }, COLUMN_ERRNO },
	{ "cgroup", { { { "CGROUP", 16, 0, .cut_start = true }, "cgroup" } }, COLUMN_COMM },
	{ "container", { { { "CONTAINER", 12, 0 }, "container" } }, COLUMN_COMM },
	{ NULL },
};

static void init(struct pane *pane)
{
	syscalls_of(pane)->failing_only =
		!pane_is_recorded(pane) && syscalls_failing_only(pane->source);
	syscalls_of(pane)->captures_all =
		!pane_is_recorded(pane) && !syscalls_of(pane)->failing_only;
}

static void release(struct pane *pane)
{
	vector_free(&syscalls_of(pane)->named_errnos);
	why_panel_release(&syscalls_of(pane)->why);
}

static bool is_success(const struct event *event)
{
	return !(event->flags & (EVENT_FAILED | EVENT_QUIET | EVENT_GAP)) &&
	       event_role(event, ROLE_ERRNO).kind == VALUE_NONE &&
	       event_field(event, "ret").kind != VALUE_NONE;
}

static bool find_success(struct syscalls_pane *syscalls)
{
	const struct history *history = &syscalls->pane.history;

	syscalls->checked = MAX(syscalls->checked, history->first);
	while (!syscalls->has_success && syscalls->checked < history->end)
		syscalls->has_success = is_success(history_at(history, syscalls->checked++));
	return syscalls->has_success;
}

static bool can_capture(const struct pane *pane)
{
	return !pane_is_recorded(pane) && !engine_status(pane->engine).ended;
}

static void switch_calls(struct syscalls_pane *syscalls, bool failing_only)
{
	struct pane *pane = &syscalls->pane;

	syscalls->failing_only = failing_only;
	syscalls->captures_all = !failing_only && can_capture(pane);
	syscalls->all_since_ns = engine_time(pane->engine);
	syscalls_set_failing_only(pane->source, failing_only);
}

static void tick(struct pane *pane)
{
	struct syscalls_pane *syscalls = syscalls_of(pane);

	if (!syscalls->failing_only && !syscalls->captures_all) {
		if (can_capture(pane))
			switch_calls(syscalls, false);
		else
			find_success(syscalls);
	}
	why_panel_tick(&syscalls->why, pane);
}

static void draw_top(struct pane *pane, struct rect *area)
{
	why_panel_draw_top(&syscalls_of(pane)->why, pane, area);
}

static bool accepts(struct pane *pane, const struct event *event)
{
	const struct syscalls_pane *syscalls = syscalls_of(pane);
	const char *error = value_text(event_role(event, ROLE_ERRNO));

	if (syscalls->failing_only && !(event->flags & EVENT_FAILED))
		return false;
	if (!(event->flags & EVENT_ROUTINE) || syscalls->shows_routine || !syscalls->failing_only)
		return true;
	vector_for_each(number, &syscalls->named_errnos)
		if (error && errno_name(*number) && !strcmp(error, errno_name(*number)))
			return true;
	return false;
}

static bool is_noise(struct pane *pane, const struct event *event, struct search_place place)
{
	const struct syscalls_pane *syscalls = syscalls_of(pane);

	if (syscalls->shows_routine || syscalls->captures_all ||
	    (syscalls->has_success && !syscalls->failing_only))
		return false;
	return failure_is_optional_file(event) || (place.is_found && failure_is_library_try(event));
}

static void ask_for_routine(struct syscalls_pane *syscalls)
{
	syscalls_send_routine(syscalls->pane.source, syscalls->shows_routine,
			      &syscalls->named_errnos);
	pane_rescan(&syscalls->pane);
}

static void filter_chosen(struct pane *pane)
{
	struct syscalls_pane *syscalls = syscalls_of(pane);
	size_t named = syscalls->named_errnos.count;

	syscalls->named_errnos.count = 0;
	filter_list_errnos(pane->filter, &syscalls->named_errnos);
	if (named || syscalls->named_errnos.count)
		ask_for_routine(syscalls);
}

/* Showing all calls cannot bring back those that were never captured. */
static void describe_calls(const struct syscalls_pane *syscalls, struct text *line)
{
	if (syscalls->failing_only) {
		text_add(line, STYLE_PLAIN, "failing");
	} else if (!syscalls->captures_all) {
		text_add(line, STYLE_PLAIN,
			 syscalls->has_success ? "all captured calls" : "failures only");
	} else {
		text_add(line, STYLE_PLAIN,
			 syscalls_narrowed(syscalls->pane.source) ? "chosen calls" : "all calls");
		if (!syscalls->all_since_ns)
			return;
		text_add(line, STYLE_PLAIN, " since ");
		text_add_time(line, STYLE_PLAIN, screen_info(syscalls->pane.screen),
			      syscalls->all_since_ns, true);
	}
}

static void describe_state(struct pane *pane, struct text *line)
{
	const struct syscalls_pane *syscalls = syscalls_of(pane);
	uint64_t hidden = syscalls->failing_only ? syscalls_routine_hidden(pane->source) : 0;

	hidden += pane_view(pane)->noise;

	text_separate(line);
	describe_calls(syscalls, line);
	if (syscalls->shows_routine) {
		text_add(line, STYLE_DIM, ", routine too (r)");
	} else if (hidden) {
		text_add(line, STYLE_DIM, ", ");
		text_add_count(line, STYLE_DIM, (double)hidden);
		text_add(line, STYLE_DIM, " routine hidden (r)");
	}
}

static void describe_empty(struct pane *pane, struct document *document)
{
	bool failing_only = syscalls_of(pane)->failing_only;

	if (pane_view(pane)->noise)
		document_printf(document, STYLE_PLAIN,
				"Only routine failures have come. r shows them.");
	else if (engine_status(pane->engine).ended && pane->status.traces_target)
		document_printf(document, STYLE_PLAIN,
				failing_only ? "No syscall failed." : "No syscall came.");
	else if (pane->status.state != SOURCE_RUNNING)
		document_printf(document, STYLE_PLAIN,
				"Syscalls are not being traced. x starts that.");
	else if (failing_only)
		document_printf(document, STYLE_PLAIN,
				"Waiting for a syscall to fail. f shows all calls. For a hang or "
				"slowness, press 6.");
	else
		document_printf(document, STYLE_PLAIN, "Waiting for a syscall.");
}

static void show_calls(struct syscalls_pane *syscalls, bool failing_only)
{
	switch_calls(syscalls, failing_only);
	if (!failing_only && !syscalls->captures_all && !find_success(syscalls))
		screen_notice(syscalls->pane.screen, "No call that succeeded was captured.");
	pane_rescan(&syscalls->pane);
}

/* Slow calls mostly succeed, so this shows all calls, until it is switched off again. */
static void rank_by_time(struct syscalls_pane *syscalls)
{
	struct pane *pane = &syscalls->pane;
	bool ranks = pane->sum && field_is_time(pane->sum);

	if (!ranks)
		syscalls->was_failing_only = syscalls->failing_only;
	if (syscalls->was_failing_only && syscalls->failing_only != ranks)
		show_calls(syscalls, ranks);
	pane_set_sum(pane, ranks ? NULL : "duration_ns");
	if (!pane_view(pane)->class->adds_up)
		pane_show_view(pane, &top_view);
}

static bool act(struct pane *pane, enum action action)
{
	struct syscalls_pane *syscalls = syscalls_of(pane);

	if (action == ACTION_ROUTINE) {
		syscalls->shows_routine = !syscalls->shows_routine;
		syscalls->named_errnos.count = 0;
		filter_list_errnos(pane->filter, &syscalls->named_errnos);
		ask_for_routine(syscalls);
	} else if (action == ACTION_FAILING) {
		show_calls(syscalls, !syscalls->failing_only);
	} else if (action == ACTION_BY_TIME) {
		rank_by_time(syscalls);
	} else if (action == ACTION_MISSING) {
		pane->missing_only = !pane->missing_only;
		pane_rescan(pane);
	} else {
		return why_panel_act(&syscalls->why, pane, action);
	}
	return true;
}

static bool act_on_event(struct pane *pane, const struct event *event, enum action action)
{
	return why_panel_act_on_event(&syscalls_of(pane)->why, pane, event, action);
}

static void describe_event(struct pane *pane, const struct event *event, bool brief,
			   struct document *document)
{
	why_panel_describe_event(&syscalls_of(pane)->why, pane, event, brief, document);
}

const struct pane_class syscalls_pane = {
	.size = sizeof(struct syscalls_pane),
	.columns = columns,
	.groupings = groupings,
	.init = init,
	.release = release,
	.tick = tick,
	.draw_top = draw_top,
	.act_on_event = act_on_event,
	.accepts = accepts,
	.is_noise = is_noise,
	.filter_chosen = filter_chosen,
	.describe_state = describe_state,
	.describe_empty = describe_empty,
	.act = act,
	.describe_event = describe_event,
};
