/*
 * One fault: registers, instruction, variables or process above; below, the callchain beside the
 * stack memory. A large screen has room for the registers and the instruction at once.
 */
#include "ui/dialogs/inspector.h"

#include <stdio.h>

#include "details.h"
#include "faults_pane.h"
#include "stack_words.h"
#include "ui/widgets/folding.h"

#define HEAD_ROWS 4
#define HEAD_MESSAGE_LINES 2
#define DETAIL_ROWS 10
#define REGISTER_COLUMN_WIDTH 40
#define SIDE_BY_SIDE_WIDTH 150
#define STACKED_HEIGHT 36
#define WHOLE_ADDRESS_WIDTH 64

enum page {
	PAGE_REGISTERS,
	PAGE_INSTRUCTION,
	PAGE_VARIABLES, /* only for a crash */
	PAGE_PROCESS,
	PAGE_COUNT,
};

enum focus {
	FOCUS_CALLCHAIN,
	FOCUS_MEMORY,
	FOCUS_PAGE,
	FOCUS_COUNT,
};

static const char *const page_titles[] = { "Registers", "Instruction", "Variables", "Process" };

struct fault_inspector {
	struct dialog dialog;
	struct event *event;
	struct fault_instruction instruction;
	struct stack_words words;
	enum page page;
	enum focus focus;
	struct scroller scrollers[FOCUS_COUNT];
	size_t row_counts[FOCUS_COUNT]; /* as last drawn */
};

static struct fault_inspector *inspector_of(struct dialog *dialog)
{
	return container_of(dialog, struct fault_inspector, dialog);
}

/* @step is 1, or PAGE_COUNT - 1 for the one before. */
static enum page page_beside(const struct fault_inspector *inspector, unsigned int step)
{
	enum page page = (inspector->page + step) % PAGE_COUNT;

	if (page == PAGE_VARIABLES && !(inspector->event->flags & EVENT_FATAL))
		return (page + step) % PAGE_COUNT;
	return page;
}

static struct rect take_left(struct rect *area, int columns)
{
	struct rect left = *area;

	left.width = CLAMP(columns, 0, area->width);
	area->x += left.width;
	area->width -= left.width;
	return left;
}

static void draw_title(struct rect *area, const char *title, bool focused)
{
	struct text text = { 0 };

	text_add(&text, focused ? STYLE_SELECTED : STYLE_TITLE, title);
	canvas_rule(rect_take_top(area, 1), 0, &text);
}

/* The callchain's line number @index; its last frame if the index is past it. */
static struct stack_line line_at(const struct stack *stack, size_t index)
{
	struct stack_line line = { 0 }, next = { 0 };

	for (size_t i = 0; i <= index && next_listed_line(stack, &next); i++)
		line = next;
	return line;
}

static struct stack_line selected_line(const struct fault_inspector *inspector)
{
	return line_at(inspector->event->stack, inspector->scrollers[FOCUS_CALLCHAIN].selected);
}

static void draw_head(struct fault_inspector *inspector, struct rect *area)
{
	const struct event *event = inspector->event;
	struct document head = { 0 };
	struct buffer words = { 0 };
	struct text title = { 0 };

	event_format_origin(inspector->dialog.screen, event, &title);
	canvas_rule(rect_take_top(area, 1), 0, &title);
	fault_format_what(&words, event, true);
	text_take(document_add(&head), fault_outcome_style(event), &words);
	add_fault_message(&head, event, HEAD_MESSAGE_LINES);
	add_fault_site(document_printf(&head, STYLE_DIM, "at "), event, &inspector->instruction);
	document_wrap(&head, area->width);
	document_draw(&head, rect_take_top(area, MIN((int)head.count, HEAD_ROWS)));
	document_free(&head);
}

/* Registers fill columns, and their notes are cut. Returns how many found no room. */
static int draw_in_columns(const struct document *document, struct rect area)
{
	int columns = MAX(1, area.width / REGISTER_COLUMN_WIDTH);
	int shown = CLAMP(columns * area.height, 0, (int)document->count);
	int width = shown ? area.width / ((shown + area.height - 1) / area.height) : 0;

	for (int first = 0; first < shown; first += area.height) {
		struct rect column = take_left(&area, width);

		for (int y = 0; y < area.height && first + y < shown; y++)
			canvas_draw(column, y, &document->items[first + y].text, 0, STYLE_PLAIN);
	}
	return (int)document->count - shown;
}

/* The instruction is known only for the innermost frame; callers get their source lines. */
static void add_instruction(struct fault_inspector *inspector, int rows, struct document *document)
{
	struct stack_line line = selected_line(inspector);
	const struct stack *stack = inspector->event->stack;
	bool is_caller = line.frame &&
			 (size_t)(line.frame - stack->frames) > inspector->words.first_user_frame;
	int source_rows = rows < DETAIL_ROWS ? 1 : 3;

	if (line.frame &&
	    inspector_add_source(inspector->dialog.screen, inspector->event, &line,
				 is_caller ? rows : source_rows, document) &&
	    is_caller)
		return;
	add_fault_listing(document, inspector->event, &inspector->instruction,
			  (size_t)MAX(1, rows - (int)document->count));
}

static void add_process(struct fault_inspector *inspector, struct document *document)
{
	inspector_add_process(inspector->dialog.screen, inspector->event, document);
	if (document->count && document->items[0].is_heading) {
		text_free(&document->items[0].text);
		vector_remove(document, 0, 1);
	}
	add_fault_message(document, inspector->event, SIZE_MAX);
}

static void fill_page(struct fault_inspector *inspector, enum page page, int rows,
		      struct document *document)
{
	struct stack_line line = selected_line(inspector);

	if (page == PAGE_REGISTERS)
		add_fault_registers(document, inspector->event, &inspector->instruction);
	else if (page == PAGE_INSTRUCTION)
		add_instruction(inspector, rows, document);
	else if (page == PAGE_VARIABLES)
		add_frame_variables(document, inspector->event, &line);
	else
		add_process(inspector, document);
}

static void draw_page(struct fault_inspector *inspector, enum page page, struct rect area)
{
	bool focused = page == inspector->page && inspector->focus == FOCUS_PAGE;
	struct scroller unmoved = { 0 };
	struct document document = { 0 };
	struct rect title = rect_take_top(&area, 1);
	int hidden = 0;
	char words[64];

	fill_page(inspector, page, area.height, &document);
	if (page == PAGE_REGISTERS && !focused)
		hidden = draw_in_columns(&document, area);
	else
		document_draw_scrolled(&document, area,
				       focused ? &inspector->scrollers[FOCUS_PAGE] : &unmoved,
				       false);
	snprintf(words, sizeof(words), "Registers: Tab to here for %d more", hidden);
	draw_title(&title, hidden ? words : page_titles[page], focused);
	if (page == inspector->page)
		inspector->row_counts[FOCUS_PAGE] = document.count;
	document_free(&document);
}

static void draw_pages(struct fault_inspector *inspector, struct rect *area)
{
	bool stacked = area->height >= STACKED_HEIGHT;
	struct rect first = rect_take_top(area, MIN(DETAIL_ROWS + 1, area->height * 2 / 3));
	enum page next = page_beside(inspector, 1);

	if (area->width >= SIDE_BY_SIDE_WIDTH) {
		draw_page(inspector, inspector->page, take_left(&first, first.width * 4 / 7));
		draw_page(inspector, next, first);
		return;
	}
	draw_page(inspector, inspector->page, first);
	if (stacked)
		draw_page(inspector, next, rect_take_top(area, DETAIL_ROWS + 1));
}

/* Frames are cut to one row each, so that rows and frames correspond. Notes are wrapped. */
static void draw_callchain(struct fault_inspector *inspector, struct rect area)
{
	struct scroller *scroller = &inspector->scrollers[FOCUS_CALLCHAIN];
	struct document lines = { 0 }, reason = { 0 };
	size_t end;

	draw_title(&area, "Callchain", inspector->focus == FOCUS_CALLCHAIN);
	area.width--;
	document_add_stack(&lines, inspector->event->stack, area.width);
	vector_for_each(line, &lines)
		if (!line->frame.frame)
			vector_push(&reason, *line);
	lines.count -= reason.count;
	document_wrap(&reason, area.width);
	vector_for_each(line, &reason)
		vector_push(&lines, *line);
	vector_free(&reason);
	inspector->row_counts[FOCUS_CALLCHAIN] = lines.count;
	end = scroller_fit(scroller, lines.count, area.height);
	for (size_t i = scroller->top; i < end; i++)
		canvas_draw(area, (int)(i - scroller->top), &lines.items[i].text, 0,
			    i == scroller->selected ? STYLE_SELECTED : STYLE_PLAIN);
	document_free(&lines);
}

static void draw_memory(struct fault_inspector *inspector, struct rect area)
{
	const struct stack_words *words = &inspector->words;
	struct scroller *scroller = &inspector->scrollers[FOCUS_MEMORY];
	bool focused = inspector->focus == FOCUS_MEMORY;
	struct document rows = { 0 };
	size_t end;

	draw_title(&area, "Stack memory", focused);
	inspector->row_counts[FOCUS_MEMORY] = words->rows.count;
	if (!words->rows.count) {
		document_printf(&rows, STYLE_WARNING, "%s", stack_words_why_empty(words));
		document_draw(&rows, area);
	}
	end = scroller_fit(scroller, words->rows.count, area.height);
	for (size_t i = scroller->top; i < end; i++) {
		stack_words_add_row(words, i, area.width >= WHOLE_ADDRESS_WIDTH, &rows);
		canvas_draw(area, (int)(i - scroller->top), &rows.items[rows.count - 1].text, 0,
			    focused && i == scroller->selected ? STYLE_SELECTED : STYLE_PLAIN);
	}
	document_free(&rows);
}

static void draw(struct dialog *dialog, struct rect area)
{
	struct fault_inspector *inspector = inspector_of(dialog);

	canvas_fill(area, STYLE_PLAIN);
	draw_head(inspector, &area);
	draw_pages(inspector, &area);
	draw_callchain(inspector, take_left(&area, area.width * 3 / 7));
	draw_memory(inspector, area);
}

static void show_memory_of_frame(struct fault_inspector *inspector)
{
	struct scroller *memory = &inspector->scrollers[FOCUS_MEMORY];
	struct stack_line line = selected_line(inspector);

	if (line.frame)
		memory->top = memory->selected = stack_words_find(
			&inspector->words, (size_t)(line.frame - inspector->event->stack->frames));
}

static void show_frame_of_memory(struct fault_inspector *inspector)
{
	const struct stack *stack = inspector->event->stack;
	size_t row = inspector->scrollers[FOCUS_MEMORY].selected, index = 0;

	if (row >= inspector->words.rows.count)
		return;
	for (struct stack_line line = { 0 }; next_listed_line(stack, &line); index++)
		if ((size_t)(line.frame - stack->frames) <= inspector->words.rows.items[row].frame)
			inspector->scrollers[FOCUS_CALLCHAIN].selected = index;
}

static bool move(struct fault_inspector *inspector, enum action action)
{
	struct scroller *scroller = &inspector->scrollers[inspector->focus];
	size_t count = inspector->row_counts[inspector->focus];

	if (inspector->focus == FOCUS_PAGE)
		return document_scroll(scroller, action, count);
	if (!scroller_act(scroller, action, count))
		return false;
	if (inspector->focus == FOCUS_CALLCHAIN)
		show_memory_of_frame(inspector);
	else
		show_frame_of_memory(inspector);
	return true;
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct fault_inspector *inspector = inspector_of(dialog);
	struct stack_line line = selected_line(inspector);
	enum action action = action_of_key(key);

	if (action == ACTION_NEXT_PANE || action == ACTION_RIGHT) {
		inspector->focus = (inspector->focus + 1) % FOCUS_COUNT;
	} else if (action == ACTION_PREVIOUS_PANE || action == ACTION_LEFT) {
		inspector->focus = (inspector->focus + FOCUS_COUNT - 1) % FOCUS_COUNT;
	} else if (action == ACTION_VIEW || action == ACTION_PREVIOUS_VIEW) {
		inspector->page =
			page_beside(inspector, action == ACTION_VIEW ? 1 : PAGE_COUNT - 1);
		inspector->scrollers[FOCUS_PAGE] = (struct scroller){ 0 };
	} else {
		return move(inspector, action) || event_act(dialog->screen, inspector->event,
							    line.frame ? &line : NULL, action);
	}
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	hints_add(hints, ACTION_VIEW, page_titles[page_beside(inspector_of(dialog), 1)]);
	hints_add(hints, ACTION_NEXT_PANE, "Next part");
	hints_add(hints, ACTION_SNAPSHOT, NULL);
	hints_add(hints, ACTION_THREAD, NULL);
	hints_add(hints, ACTION_COPY, NULL);
	hints_add(hints, ACTION_ADD, "Probe frame");
	hints_add(hints, ACTION_BACK, NULL);
}

static void free_inspector(struct dialog *dialog)
{
	struct fault_inspector *inspector = inspector_of(dialog);

	stack_words_free(&inspector->words);
	vector_free(&inspector->instruction.listing);
	event_free(inspector->event);
	free(inspector);
}

/* An abort comes from deep within the C library. */
static void select_call_site(struct fault_inspector *inspector)
{
	struct stack_line site;
	size_t index = 0;

	if (!event_call_site(inspector->event, &site))
		return;
	for (struct stack_line line = { 0 }; next_listed_line(inspector->event->stack, &line);
	     index++)
		if (line.frame == site.frame && line.name == site.name)
			inspector->scrollers[FOCUS_CALLCHAIN].selected = index;
	show_memory_of_frame(inspector);
}

void fault_inspector_open(struct pane *pane, const struct event *event)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_inspector };
	struct fault_inspector *inspector = xnew(struct fault_inspector);

	inspector->event = event_copy(event);
	fault_instruction_decode(event, &inspector->instruction);
	stack_words_init(&inspector->words, pane->source, inspector->event);
	/* Keys may come before the first frame is drawn. */
	inspector->row_counts[FOCUS_CALLCHAIN] = event->stack ? event->stack->depth : 0;
	inspector->row_counts[FOCUS_MEMORY] = inspector->words.rows.count;
	if (!fault_is_access(event))
		select_call_site(inspector);
	dialog_open(pane->screen, &inspector->dialog, &class);
}
