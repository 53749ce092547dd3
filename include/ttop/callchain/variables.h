/* The arguments and locals of a callchain's frames, from DWARF and a copy of the stack. */
#pragma once

#include <ttop/callchain/stack.h>

/* A thread that reads debug information. It starts with the first request. */
struct variable_reader;
/* Free it with shared_put(). */
struct variable_request;

struct variable_reader *variable_reader_alloc(void);
/* Requests that are left get no variables. Before symbols_free(). */
void variable_reader_free(struct variable_reader *reader);

/*
 * In capture; it copies what it needs. @red_zone is the memory just below the stack pointer. NULL
 * if too many requests wait.
 */
struct variable_request *variables_request(struct variable_reader *reader, struct symbols *symbols,
					   const struct address_space *space,
					   const struct user_stack *stack, const void *red_zone,
					   size_t red_zone_size);
/* For variables_next(), and fit for a recording. NULL until it is ready. */
const struct buffer *variables_result(const struct variable_request *request);

/* The value is escaped already. */
struct variable {
	const char *name, *type, *value;
	bool is_argument;
};

/*
 * Steps through the variables of @line in @packed, a result for this @stack. That may be NULL or
 * damaged. @cursor is 0 at first.
 */
bool variables_next(const struct string *packed, const struct stack *stack,
		    const struct stack_line *line, size_t *cursor, struct variable *out);
/* "depth = 3", safe for a terminal. */
void variable_format(struct buffer *out, const struct variable *variable);
