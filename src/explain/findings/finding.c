/* One finding, and a list of them as text. */
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/callchain/stack.h>
#include <ttop/process/task.h>

#include "detector.h"

#define SHOWN_CALLERS 2

/* Before the text, since at its end it would seem to be that of a process named there. */
static void name_container(struct buffer *text, const struct task *task)
{
	struct buffer name = { 0 }, whole = { 0 };
	struct container container;

	if (!task_container(task, &container))
		return;
	container_format_brief(&name, &container);
	buffer_add_text(&whole, "in ");
	escape_text(&whole, name.data, name.length);
	buffer_printf(&whole, ": %s", buffer_text(text));
	buffer_free(&name);
	buffer_free(text);
	*text = whole;
}

struct finding *finding_add(struct finding_list *list, enum finding_kind kind, int score,
			    const struct event *event, struct buffer *text)
{
	name_container(text, event->task);
	vector_push(list, (struct finding){ kind, score, .count = 1, .text = buffer_take(text),
					    .event = event_copy(event) });
	return &list->items[list->count - 1];
}

static void take_line(struct name_list *lines, struct buffer *line)
{
	if (line->length)
		vector_push(lines, buffer_take(line));
	buffer_free(line);
}

void finding_add_evidence(struct finding *finding, struct buffer *line)
{
	take_line(&finding->evidence, line);
}

void finding_free(struct finding *finding)
{
	free(finding->text);
	name_list_free(&finding->evidence);
	free(finding->next);
	event_free(finding->event);
	vector_for_each(other, &finding->others)
		event_free(*other);
	vector_free(&finding->others);
}

void finding_list_free(struct finding_list *list)
{
	vector_for_each(finding, list)
		finding_free(finding);
	vector_free(list);
}

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[] = {
		[FINDING_FAILURE] = "failure", [FINDING_DEATH] = "death", [FINDING_HANG] = "hang",
		[FINDING_SLOW] = "slow",       [FINDING_BUSY] = "busy",	  [FINDING_NOTE] = "note",
	};

	return names[kind];
}

static bool is_main(const struct stack_line *line)
{
	return line->name->symbol && !strcmp(line->name->symbol, "main");
}

/* The callers of a line of Python or Java are in that language, not in its runtime. */
static bool next_caller(const struct stack *stack, struct stack_line *line)
{
	bool has_language = line->frame->location->language;

	while (stack_next_line(stack, line))
		if (!has_language || line->frame->location->language)
			return true;
	return false;
}

/* A bare address says little, so the library function that it called comes first. */
static void add_callee(struct buffer *out, const struct stack *stack, const struct stack_line *site)
{
	struct stack_line callee = { 0 };

	for (struct stack_line at = { 0 }; stack_next_line(stack, &at) && at.frame != site->frame;)
		callee = at;
	if (!callee.frame || callee.frame->location->kernel || !callee.name->symbol)
		return;
	stack_format_function(out, &callee);
	buffer_add_text(out, " < ");
}

void finding_format_code(struct buffer *out, const struct event *event)
{
	struct stack_line line;

	if (!event_call_site(event, &line))
		return;
	if (!line.name->symbol)
		add_callee(out, event->stack, &line);
	stack_format_function(out, &line);
	if (line.name->file && line.name->line) {
		buffer_add_char(out, ' ');
		escape_c_string(out, path_basename(line.name->file));
		buffer_printf(out, ":%u", (unsigned int)line.name->line);
	}
	for (int shown = 0; shown < SHOWN_CALLERS && !is_main(&line); shown++) {
		if (!next_caller(event->stack, &line) || !line.name->symbol ||
		    starts_with(line.name->symbol, "__libc_start"))
			break;
		buffer_add_text(out, " < ");
		stack_format_function(out, &line);
	}
}

static void add_code(struct name_list *lines, const struct event *event, bool names_thread)
{
	struct buffer line = { 0 };

	if (names_thread && event->task) {
		escape_text(&line, event->task->comm, strnlen(event->task->comm, COMM_SIZE));
		buffer_printf(&line, "/%d ", event->task->tid);
	}
	buffer_add_text(&line, "at ");

	size_t start = line.length;

	finding_format_code(&line, event);
	if (line.length == start)
		buffer_clear(&line);
	take_line(lines, &line);
}

void finding_list_details(const struct finding *finding, struct name_list *lines)
{
	struct buffer place = { 0 };

	vector_for_each(line, &finding->evidence)
		name_list_add(lines, *line);
	task_format_container(&place, "in ", finding->event->task);
	take_line(lines, &place);
	add_code(lines, finding->event, finding->others.count);
	vector_for_each(other, &finding->others)
		add_code(lines, *other, true);
	if (finding->next)
		vector_push(lines, xasprintf("next: %s", finding->next));
}

const char *finding_list_verdict(const struct finding_list *list)
{
	if (list->count && list->items[0].kind != FINDING_NOTE)
		return NULL;
	if (list->lost || list->lacks_causes)
		return "Nothing is wrong in what was seen, but that is not all that happened.";
	return list->count ? "Nothing is wrong, as far as ttop can tell. Worth a look:" :
			     "Nothing is wrong.";
}

void finding_list_remarks(const struct finding_list *list, struct name_list *lines)
{
	bool one = list->harmless == 1;

	if (list->left_out)
		vector_push(lines, xasprintf("%zu more finding%s lower.", list->left_out,
					     list->left_out == 1 ? " ranks" : "s rank"));
	if (list->harmless)
		vector_push(lines, xasprintf("%" PRIu64 " %sfailure%s harmless: searches, locales, "
					     "optional files.",
					     list->harmless, list->count ? "other " : "",
					     one ? " looks" : "s look"));
	if (list->lost)
		vector_push(lines, xasprintf("%" PRIu64 " events were lost, so a finding may be "
					     "missing or wrong.",
					     list->lost));
	if (list->lacks_causes)
		name_list_add(lines, "The recording has no causes or messages: make it with "
				     "'ttop explain -w FILE'.");
}

static void add_lines(struct buffer *out, struct name_list *lines, int indent)
{
	vector_for_each(line, lines)
		buffer_printf(out, "%*s%s\n", indent, "", *line);
	name_list_free(lines);
}

void finding_list_format(struct buffer *out, const struct finding_list *list)
{
	const char *verdict = finding_list_verdict(list);
	struct name_list lines = { 0 };

	if (verdict && list->saw_nothing && !list->lost)
		verdict = "No event of the target was seen, so what is wrong is unknown.";
	if (verdict)
		buffer_printf(out, "%s\n", verdict);
	for (size_t i = 0; i < list->count; i++) {
		buffer_printf(out, "%s%zu. %s\n", i || verdict ? "\n" : "", i + 1,
			      list->items[i].text);
		finding_list_details(&list->items[i], &lines);
		add_lines(out, &lines, 3);
	}
	finding_list_remarks(list, &lines);
	if (lines.count && list->count)
		buffer_add_char(out, '\n');
	add_lines(out, &lines, 0);
}
