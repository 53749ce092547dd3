/* A fault's parts as styled text, for the stream, the preview, the inspector and snapshots. */
#pragma once

#include <ttop/sources/faults.h>

#include "ui/widgets/document.h"

enum style fault_outcome_style(const struct event *event);
/* "12.0 MiB (+4.0 MiB)"; nothing if @bytes is 0. */
void add_resident_size(struct text *out, uint64_t bytes, int64_t change);

/* The code at the user's instruction pointer, decoded. */
struct fault_instruction {
	struct listing listing;
	uint64_t address_registers; /* see address_registers() */
};

void fault_instruction_decode(const struct event *event, struct fault_instruction *out);
/* "main+0x1c (app): mov eax, [rdi]" */
void add_fault_site(struct text *out, const struct event *event,
		    const struct fault_instruction *instruction);
/* The faulting instruction in the middle of at most @rows lines. */
void add_fault_listing(struct document *document, const struct event *event,
		       const struct fault_instruction *instruction, size_t rows);
/* The last @rows lines that the process printed before it crashed. */
void add_fault_message(struct document *document, const struct event *event, size_t rows);
/* A line for each argument and local of @line. */
void add_frame_variables(struct document *document, const struct event *event,
			 const struct stack_line *line);
/* A line for each register. */
void add_fault_registers(struct document *document, const struct event *event,
			 const struct fault_instruction *instruction);
