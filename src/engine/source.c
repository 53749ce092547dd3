/* What sources share on the way from a record to the store. */
#include "engine_private.h"

static struct source_slot *slot_of(const struct source *source)
{
	return &source->engine->slots[source->class->id];
}

const struct string *source_string(struct source *source, const void *bytes, size_t length)
{
	return intern_string(&source->engine->strings, bytes, length);
}

static bool wants(struct engine *engine, struct thread *thread, int cpu)
{
	if (thread_pid(thread) == engine->own_pid || !target_wants_cpu(&engine->target, cpu))
		return false;

	const struct task *task = thread_task(thread);

	if (task->shared.hash != engine->wanted_task_hash &&
	    !target_wants_task(&engine->target, task))
		return false;
	engine->wanted_task_hash = task->shared.hash;
	return true;
}

bool source_wants(struct source *source, struct thread *thread, int cpu)
{
	if (wants(source->engine, thread, cpu))
		return true;
	source_count_filtered(source, 1);
	return false;
}

void source_count_filtered(struct source *source, uint64_t count)
{
	atomic_fetch_add_explicit(&slot_of(source)->filtered, count, memory_order_relaxed);
}

const struct stack *engine_intern_stack(struct engine *engine, const struct frame *frames,
					size_t depth, enum stack_end end)
{
	return stack_intern(&engine->stacks, frames, depth, end);
}

const struct stack *source_unwind(struct source *source, struct thread *thread,
				  const uint64_t *kernel, size_t kernel_count,
				  const struct user_stack *user, enum stack_end end_without_user)
{
	struct engine *engine = source->engine;
	size_t max = engine->options.max_stack, depth = 0, user_depth = 0;
	enum stack_end end = end_without_user;

	if (!max)
		return NULL;
	for (size_t i = 0; i < kernel_count && kernel[i] != (uint64_t)PERF_CONTEXT_USER; i++) {
		if (kernel[i] >= (uint64_t)PERF_CONTEXT_MAX)
			continue;
		if (depth == max)
			return engine_intern_stack(engine, engine->frames, depth, STACK_MAX_DEPTH);
		engine->frames[depth] =
			(struct frame){ kernel[i],
					location_in_kernel(engine->symbols, kernel[i], depth) };
		depth++;
	}
	if (user && depth == max)
		end = STACK_MAX_DEPTH;
	else if (user)
		end = unwind_user(thread_space(thread), user, engine->frames + depth, max - depth,
				  &user_depth);
	return engine_intern_stack(engine, engine->frames, depth + user_depth, end);
}

const struct stack *source_unwind_sample(struct source *source, struct thread *thread,
					 const struct perf_sample *sample)
{
	struct user_stack user = {
		.bytes = sample->stack,
		.size = sample->stack_size,
		.full = sample->stack_size && sample->stack_size == sample->stack_requested,
	};

	registers_from_perf(&user.registers, sample->registers_abi, sample->registers);
	/* A kernel thread has no user side, so its kernel stack is the whole of it. */
	return source_unwind(source, thread, sample->callchain, sample->callchain_length,
			     user.registers.abi == ABI_NONE ? NULL : &user, STACK_COMPLETE);
}

void engine_append_recorded(struct engine *engine, const struct event *head,
			    const struct value *values, size_t count)
{
	store_append(engine->store, head, values, count);
	atomic_store_explicit(&engine->last_event_ns, head->time_ns, memory_order_relaxed);
	engine->has_news = true;
}

static void append_gap(struct source_slot *slot, uint64_t time_ns, int cpu, uint64_t count,
		       const char *remedy)
{
	struct event head = { time_ns, slot->gap_type, .cpu = (int16_t)cpu, .flags = EVENT_GAP };
	struct value values[] = {
		[GAP_COUNT] = value_number(VALUE_UNSIGNED, count),
		[GAP_REMEDY] = value_string(VALUE_TEXT,
					    source_string(slot->source, remedy, strlen(remedy))),
	};

	engine_append_recorded(slot->source->engine, &head, values, ARRAY_SIZE(values));
}

void source_settle_unstored(struct source_slot *slot)
{
	if (slot->unstored)
		append_gap(slot, slot->unstored_since_ns, -1, slot->unstored,
			   "the output is too slow: raise --history");
	slot->unstored = 0;
}

/* Otherwise @count events are lost. Room is looked for again after each round. */
static bool has_room(struct source_slot *slot, uint64_t time_ns, uint64_t count)
{
	if (!slot->unstored && store_has_room(slot->source->engine->store))
		return true;
	if (!slot->unstored)
		slot->unstored_since_ns = time_ns;
	slot->unstored += count;
	return false;
}

bool source_emit(struct source *source, const struct event *head, const struct value *values,
		 size_t count)
{
	if (!has_room(slot_of(source), head->time_ns, !(head->flags & EVENT_QUIET)))
		return false;
	engine_append_recorded(source->engine, head, values, count);
	return true;
}

void source_emit_lost(struct source *source, uint64_t time_ns, int cpu, uint64_t count,
		      const char *remedy)
{
	if (count && has_room(slot_of(source), time_ns, count))
		append_gap(slot_of(source), time_ns, cpu, count, remedy);
}
