/* Strings and callchains for events. Equal ones are shared. */
#include <ttop/engine/capture.h>

#include "engine_private.h"

struct interning {
	struct intern_cache strings, stacks;
};

struct interning *interning_alloc(void)
{
	return xnew(struct interning);
}

void interning_free(struct interning *interning)
{
	intern_free(&interning->strings);
	intern_free(&interning->stacks);
	free(interning);
}

void interning_collect(struct interning *interning)
{
	intern_collect(&interning->strings);
	intern_collect(&interning->stacks);
}

const struct string *source_string(struct source *source, const void *bytes, size_t length)
{
	return intern_string(&source->engine->interning->strings, bytes, length);
}

const struct stack *engine_intern_stack(struct engine *engine, const struct frame *frames,
					size_t depth, enum stack_end end)
{
	return stack_intern(&engine->interning->stacks, frames, depth, end);
}
