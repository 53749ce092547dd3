/* Page faults as events. */
#pragma once

#include <ttop/arch/disassemble.h>
#include <ttop/event/source_class.h>

struct faults_config {
	bool major_only, minor_only;
	bool exclude_user, exclude_kernel;
	bool only_printed; /* neither a screen nor a recording: what only they use is left out */
	bool without_variables; /* no output would show those of a crash */
};

extern const struct source_class faults_source_class;

/* Recordings store these numbers. */
enum fault_slot {
	FAULT_ADDRESS,
	FAULT_IP,
	FAULT_MAJOR,
	FAULT_OUTCOME,
	FAULT_MODE,
	FAULT_ACCESS,
	FAULT_MAPPING,
	FAULT_OFFSET,
	FAULT_DURATION,
	FAULT_MAPPING_START,
	FAULT_MAPPING_END,
	FAULT_PROTECTION,
	FAULT_RESIDENT,
	FAULT_SYMBOL,
	FAULT_SYMBOL_OFFSET,
	FAULT_SIGNAL,
	FAULT_CAUSE,
	FAULT_CODE,		/* the machine code around the user's instruction pointer */
	FAULT_POINTED_MAPPINGS, /* what registers and stack words point into */
	FAULT_POINTED_SYMBOLS,
	FAULT_STACK_MEMORY,    /* the memory itself, or a number by which the source finds it */
	FAULT_RESIDENT_CHANGE, /* since the program began, or since its first fault in the trace */
	FAULT_FIRST_REGISTER,
	FAULT_MESSAGE = FAULT_FIRST_REGISTER + 33,
	FAULT_VARIABLES, /* see variables_next() */
	FAULT_SLOT_COUNT,
};

/* These see only the event, so they serve recordings too. */

/* The number in a slot; 0 if it holds none. */
uint64_t fault_number(const struct event *event, size_t slot);
/* "/usr/bin/app+0x4010 (table+0x10)", escaped. With @brief, without the file's directory. */
void fault_format_place(struct buffer *out, const struct event *event, bool brief);
/* "main+0x1c (/usr/bin/app)": where the faulting instruction is, escaped. */
void fault_format_ip(struct buffer *out, const struct event *event, bool brief);
/* "addr 00007f3a1c200000 minor [anon]+0x0 write" */
void fault_format_what(struct buffer *out, const struct event *event, bool brief);
/* Whether its signal, if it has one, is about an access to memory. */
bool fault_is_access(const struct event *event);
/* Steps @line, NULL at first, through a crash's message. It is @length outside bytes. */
bool fault_next_message_line(const struct event *event, const char **line, size_t *length);
/* False if the event has none. */
bool fault_registers(const struct event *event, struct registers *out);
/* What a register or stack word of this event points at; nothing if it is no known pointer. */
void fault_format_pointer(struct buffer *out, const struct event *event, uint64_t pointer);
/* The code at the user's instruction pointer, which @out borrows; empty if it is not known. */
void fault_code(const struct event *event, struct code_window *out);

/* A copy of the user stack, from the stack pointer upward. */
struct fault_stack {
	VECTOR(uint64_t) frame_starts; /* the stack pointer of each user frame, innermost first */
	uint64_t start;
	struct buffer bytes;
};

enum fault_stack_state {
	FAULT_STACK_KEPT,
	FAULT_STACK_DROPPED,  /* newer ones took its place within the history budget */
	FAULT_STACK_NOT_KEPT, /* it was never copied, or not recorded */
};

/* Fills the zeroed @out. Any thread. */
enum fault_stack_state fault_stack_copy(struct source *source, const struct event *event,
					struct fault_stack *out);
void fault_stack_free(struct fault_stack *stack);

/* The resident size of a live process in bytes; 0 if it is gone. */
uint64_t faults_resident_size(pid_t pid);
