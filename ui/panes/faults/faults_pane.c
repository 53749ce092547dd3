#include "faults_pane.h"

#include "details.h"
#include "stack_words.h"

#define SAVED_INSTRUCTIONS 11
#define PREVIEW_MESSAGE_LINES 2

static void format_outcome(struct text *out, const struct event *event)
{
	struct value signal = event_value(event, FAULT_SIGNAL);
	bool crashed = event->flags & EVENT_FATAL && signal.kind != VALUE_NONE;

	text_add_value(out, fault_outcome_style(event),
		       crashed ? signal : event_value(event, FAULT_OUTCOME));
}

static bool is_placed_by_address(const struct event *event)
{
	const char *cause = value_text(event_value(event, FAULT_CAUSE));

	return event_value(event, FAULT_MAPPING).kind != VALUE_NONE &&
	       (!cause || strcmp(cause, "stack overflow"));
}

static void format_place(struct text *out, const struct event *event)
{
	struct buffer place = { 0 };

	if (event->flags & EVENT_FATAL && !is_placed_by_address(event)) {
		text_add_value(out, STYLE_PLAIN, event_value(event, FAULT_CAUSE));
		return;
	}
	if (event_value(event, FAULT_SYMBOL).kind == VALUE_NONE) {
		fault_format_place(&place, event, true);
		text_take(out, STYLE_PLAIN, &place);
		return;
	}
	text_add_value(out, STYLE_NAME, event_value(event, FAULT_SYMBOL));
	text_add(out, STYLE_PLAIN, "+");
	text_add_value(out, STYLE_PLAIN, event_value(event, FAULT_SYMBOL_OFFSET));
}

static void format_resident(struct text *out, const struct event *event)
{
	add_resident_size(out, fault_number(event, FAULT_RESIDENT),
			  (int64_t)fault_number(event, FAULT_RESIDENT_CHANGE));
}

static bool is_major(const struct event *event)
{
	return fault_number(event, FAULT_MAJOR);
}

static bool is_minor(const struct event *event)
{
	return !is_major(event) && !(event->flags & EVENT_FAILED);
}

static const struct event_column columns[] = {
	COLUMN_TIME,
	{ { "PROCESS", 12, 23, .cut_start = true }, "thread" },
	COLUMN_CONTAINER,
	{ { "FAULT", 5, 10 }, "outcome", .format = format_outcome },
	{ { "ADDRESS", 14, 18, .align_right = true }, "addr" },
	{ { "ACCESS", 5, 7, .drop_rank = 3 }, "access", STYLE_DIM },
	{ { "MODE", 4, 6, .drop_rank = 4 }, "mode", STYLE_DIM },
	{ { "TOOK", 4, 8, .align_right = true, .drop_rank = 5 }, "duration_ns", STYLE_DIM },
	{ { "PLACE", 13, 0 }, "mapping", .format = format_place, .shows_repeats = true },
	COLUMN_CALLER,
	{ { NULL } },
};

#define COLUMN_MAPPING(title)                                  \
	{                                                      \
		{ title, 12, 0, .cut_start = true }, "mapping" \
	}
#define COLUMN_RESIDENT                                                                      \
	{                                                                                    \
		{ "RESIDENT", 9, 22, .drop_rank = 1 }, "resident", .format = format_resident \
	}

static const struct grouping groupings[] = {
	{ "call site",
	  { COLUMN_COMM, { { "CALLER", 18, 0 }, "caller", STYLE_CODE } },
	  COLUMN_RESIDENT },
	{ "mapping", { COLUMN_COMM, COLUMN_PID, COLUMN_MAPPING("MAPPING") }, COLUMN_RESIDENT },
	{ "file", { COLUMN_MAPPING("FILE") } },
	{ "process", { COLUMN_COMM, COLUMN_PID }, COLUMN_RESIDENT },
	{ 0 },
};

static void describe_state(struct pane *pane, struct text *line)
{
	text_separate(line);
	text_add(line, STYLE_DIM, "first touches, not kept memory");
}

static void describe_empty(struct pane *pane, struct document *document)
{
	document_printf(
		document, STYLE_PLAIN,
		"Page faults show what touches new memory, what waits for the disk, and the "
		"state at a crash.");
	if (pane->status.state == SOURCE_RUNNING)
		document_printf(document, STYLE_PLAIN, "Waiting for one.");
	else if (!engine_status(pane->engine).ended)
		document_printf(document, STYLE_PLAIN, "x starts tracing them.");
}

static void describe_event(struct pane *pane, const struct event *event, bool brief,
			   struct document *document)
{
	struct fault_instruction instruction;

	add_fault_message(document, event, brief ? PREVIEW_MESSAGE_LINES : SIZE_MAX);
	fault_instruction_decode(event, &instruction);
	add_fault_site(document_printf(document, STYLE_DIM, "at "), event, &instruction);
	vector_free(&instruction.listing);
}

static void save_event(struct pane *pane, const struct event *event, struct buffer *out)
{
	struct fault_instruction instruction;
	struct document document = { 0 };
	struct stack_words words;

	fault_instruction_decode(event, &instruction);
	document_add_heading(&document, "Registers");
	add_fault_registers(&document, event, &instruction);
	document_add_heading(&document, "Instruction");
	add_fault_listing(&document, event, &instruction, SAVED_INSTRUCTIONS);
	vector_free(&instruction.listing);

	stack_words_init(&words, pane->source, event);
	document_add_heading(&document, "Stack memory");
	if (!words.rows.count)
		document_printf(&document, STYLE_PLAIN, "%s", stack_words_why_empty(&words));
	for (size_t i = 0; i < words.rows.count; i++)
		stack_words_add_row(&words, i, true, &document);
	stack_words_free(&words);

	document_format(&document, out);
	document_free(&document);
}

const struct pane_class faults_pane = {
	.size = sizeof(struct pane),
	.columns = columns,
	.groupings = groupings,
	.tallies = { { "MINOR", is_minor }, { "MAJOR", is_major } },
	.views = { &stream_view, &top_view, &tree_view, &flame_view, &address_map_view },
	.describe_state = describe_state,
	.describe_empty = describe_empty,
	.describe_event = describe_event,
	.inspect = fault_inspector_open,
	.save_event = save_event,
};
