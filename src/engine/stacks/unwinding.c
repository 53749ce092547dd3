/* From what the kernel sends with an event to its callchain. */
#include <ttop/callchain/known_walks.h>
#include <ttop/callchain/locate.h>
#include <ttop/callchain/user_stack.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/options.h>

#include "src/engine/engine_private.h"

const struct stack *source_unwind(struct source *source, struct thread *thread,
				  const uint64_t *kernel, size_t kernel_count,
				  const struct user_stack *user, enum stack_end end_without_user)
{
	struct engine *engine = source->engine;
	struct frame *frames = backlog_frames(engine->backlog);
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
	if (thread_is_in_exec(thread, registers_ip(&user->registers)) && (depth || !user->size))
		return engine_intern_stack(engine, frames, depth, STACK_KERNEL_ONLY);

	const struct address_space *space = thread_space(thread);
	struct unwinding found = { frames + depth, .max = max - depth };
	const struct stack *stack = depth ? NULL : known_walks_find(engine->symbols, space, user);

	if (stack)
		return stack;
	if (!unwind_try(engine->symbols, space, user, &found))
		return backlog_defer_stack(
			engine, engine_intern_stack(engine, frames, depth, STACK_KERNEL_ONLY),
			space, user);
	stack = engine_intern_stack(engine, frames, depth + found.depth, found.end);
	if (!depth)
		known_walks_note(engine->symbols, space, user, stack);
	return stack;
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
