/* A fault's stack memory as rows: a heading for each frame, then its words. */
#pragma once

#include <ttop/sources/faults.h>

#include "ui/widgets/document.h"

struct stack_words {
	const struct event *event; /* borrowed */
	enum fault_stack_state state;
	struct fault_stack memory;
	size_t word_size;
	size_t first_user_frame;
	VECTOR(struct stack_row {
		bool is_heading;
		size_t frame;  /* in the event's stack */
		size_t offset; /* of the word */
	})
	rows;
};

void stack_words_init(struct stack_words *words, struct source *source, const struct event *event);
void stack_words_free(struct stack_words *words);
/* Why there are no rows. */
const char *stack_words_why_empty(const struct stack_words *words);
/* Adds a row, with its whole address or else its offset from the stack pointer. */
void stack_words_add_row(const struct stack_words *words, size_t index, bool whole_address,
			 struct document *document);
/* The row at which the memory of a frame of the event's stack begins. */
size_t stack_words_find(const struct stack_words *words, size_t frame);
