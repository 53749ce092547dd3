/* Strings and callchains for events. Equal ones are shared. */
#include <ttop/callchain/locate.h>
#include <ttop/callchain/user_stack.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/options.h>
#include <ttop/kernel/perf.h>

#include "engine_private.h"

struct interning {
	struct intern_cache strings, stacks;
	struct frame *frames; /* room for the callchain that is being unwound */
};

struct interning *interning_alloc(size_t max_stack)
{
	struct interning *interning = xnew(struct interning);

	interning->frames = xcalloc(max_stack, sizeof(*interning->frames));
	return interning;
}

void interning_free(struct interning *interning)
{
	intern_free(&interning->strings);
	intern_free(&interning->stacks);
	free(interning->frames);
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

const struct stack *source_unwind(struct source *source, struct thread *thread,
				  const uint64_t *kernel, size_t kernel_count,
				  const struct user_stack *user, enum stack_end end_without_user)
{
	struct engine *engine = source->engine;
	struct frame *frames = engine->interning->frames;
	size_t max = engine->options->max_stack, depth = 0;

	if (!max)
		return NULL;
	for (size_t i = 0; i < kernel_count && kernel[i] != (uint64_t)PERF_CONTEXT_USER; i++) {
		if (kernel[i] >= (uint64_t)PERF_CONTEXT_MAX)
			continue;
		if (depth == max)
			return engine_intern_stack(engine, frames, depth, STACK_MAX_DEPTH);
		frames[depth] = (struct frame){ kernel[i], location_in_kernel(engine->symbols,
									      kernel[i], depth) };
		depth++;
	}
	if (!user || depth == max)
		return engine_intern_stack(engine, frames, depth,
					   user ? STACK_MAX_DEPTH : end_without_user);

	struct unwinding found = { frames + depth, .max = max - depth };

	unwind_user(engine->symbols, thread_space(thread), user, &found);
	return engine_intern_stack(engine, frames, depth + found.depth, found.end);
}

const struct stack *source_unwind_sample(struct source *source, struct thread *thread,
					 const struct perf_sample *sample)
{
	struct user_stack user;

	user_stack_from_sample(&user, sample);
	/* A kernel thread has no user side, so its kernel stack is the whole of it. */
	return source_unwind(source, thread, sample->callchain, sample->callchain_length,
			     user.registers.abi == ABI_NONE ? NULL : &user, STACK_COMPLETE);
}
