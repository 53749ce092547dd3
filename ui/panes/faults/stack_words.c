#include "stack_words.h"

#include <inttypes.h>
#include <ttop/arch/register_names.h>
#include <ttop/formats/output.h>

static void lay_out(struct stack_words *words)
{
	const struct fault_stack *memory = &words->memory;
	size_t depth = words->event->stack ? words->event->stack->depth : 0;
	size_t frames = MIN(memory->frame_starts.count, depth - words->first_user_frame), next = 0;

	for (size_t at = 0; at + words->word_size <= memory->bytes.length; at += words->word_size) {
		for (; next < frames && memory->frame_starts.items[next] <= memory->start + at;
		     next++)
			vector_push(&words->rows,
				    (struct stack_row){ true, words->first_user_frame + next });
		vector_push(&words->rows,
			    (struct stack_row){ false, words->first_user_frame + MAX(next, 1) - 1,
						at });
	}
}

void stack_words_init(struct stack_words *words, struct source *source, const struct event *event)
{
	const struct stack *stack = event->stack;
	struct registers registers;

	fault_registers(event, &registers);
	*words = (struct stack_words){ event, .word_size = abi_word_size(registers.abi) };
	words->state = fault_stack_copy(source, event, &words->memory);
	while (stack && words->first_user_frame < stack->depth &&
	       stack->frames[words->first_user_frame].location->kernel)
		words->first_user_frame++;
	lay_out(words);
}

void stack_words_free(struct stack_words *words)
{
	fault_stack_free(&words->memory);
	vector_free(&words->rows);
}

const char *stack_words_why_empty(const struct stack_words *words)
{
	if (words->state == FAULT_STACK_DROPPED)
		return "This stack was dropped for newer ones; its callchain is kept. Raise "
		       "--history to keep more.";
	if (words->state == FAULT_STACK_KEPT)
		return "The kernel could not read this stack.";
	return "The stack was not kept: that takes callchains, and a recording has it only for "
	       "crashes.";
}

/* Formats the frame's own function, and not those inlined into it. */
static void format_function(struct buffer *out, const struct stack *stack, size_t frame)
{
	struct stack_line line = { .next_frame = frame };

	while (stack_next_line(stack, &line) && line.name->inlined && line.next_frame == frame)
		;
	stack_format_function(out, &line);
}

static void add_word(const struct stack_words *words, const struct stack_row *row,
		     bool whole_address, struct text *line)
{
	const struct stack *stack = words->event->stack;
	size_t caller = row->frame + 1;
	struct buffer note = { 0 };
	uint64_t word = 0;

	/* Python's frames lie between the machine's, and have no return address on this stack. */
	while (stack && caller < stack->depth &&
	       stack->frames[caller].location->language == LANGUAGE_PYTHON)
		caller++;
	memcpy(&word, words->memory.bytes.data + row->offset, words->word_size);
	if (whole_address)
		text_printf(line, STYLE_DIM, "%" PRIx64 " ", words->memory.start + row->offset);
	else
		text_printf(line, STYLE_DIM, "+%04zx ", row->offset);
	text_printf(line, word ? STYLE_PLAIN : STYLE_DIM, "%0*" PRIx64 " ",
		    2 * (int)words->word_size, word);
	if (stack && caller < stack->depth && stack->frames[caller].address == word) {
		buffer_add_text(&note, "return to ");
		format_function(&note, stack, caller);
		text_take(line, STYLE_GOOD, &note);
	} else {
		fault_format_pointer(&note, words->event, word);
		text_take(line, STYLE_CODE, &note);
	}
}

void stack_words_add_row(const struct stack_words *words, size_t index, bool whole_address,
			 struct document *document)
{
	const struct stack_row *row = &words->rows.items[index];
	struct buffer name = { 0 };

	if (!row->is_heading) {
		add_word(words, row, whole_address, document_add(document));
		return;
	}
	buffer_add_text(&name, "frame of ");
	format_function(&name, words->event->stack, row->frame);
	text_take(document_add(document), STYLE_STRONG, &name);
}

size_t stack_words_find(const struct stack_words *words, size_t frame)
{
	size_t found = 0;

	for (size_t i = 0; i < words->rows.count && words->rows.items[i].frame <= frame; i++)
		if (words->rows.items[i].is_heading)
			found = i;
	return found;
}
