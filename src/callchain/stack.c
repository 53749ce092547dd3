#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/memory.h>
#include <ttop/base/text.h>
#include <ttop/callchain/stack.h>

struct stack_key {
	const struct frame *frames;
	size_t depth;
	enum stack_end end;
};

static const struct {
	const char *name, *text;
} endings[STACK_END_COUNT] = {
	[STACK_COMPLETE] = { "complete", "complete" },
	[STACK_MAX_DEPTH] = { "max-stack", "more frames follow: raise --max-stack" },
	[STACK_COPY_FULL] = { "stack-too-large",
			      "the rest of the stack does not fit into the kernel's record" },
	[STACK_UNREADABLE] = { "unreadable", "the kernel could not read the rest of the stack" },
	[STACK_NO_UNWIND_INFO] = { "no-unwind-info",
				   "this code has neither unwind tables nor a frame pointer" },
	[STACK_NO_MAPPING] = { "no-mapping", "this address lies in no known mapping" },
	[STACK_NO_FILE] = { "no-file", "the mapped file cannot be opened, or is damaged" },
	[STACK_SHED] = { "shed", "left out under overload: raise --buffer" },
	[STACK_SWITCHED] = { "other-stack",
			     "the callers are on another stack, which was not copied" },
	[STACK_CODE_GONE] = { "code-gone",
			      "the JVM replaced this code, or ended, before ttop could read it" },
	[STACK_NOT_RECORDED] = { "not-recorded",
				 "perf recorded no more callers: see its --call-graph" },
	[STACK_KERNEL_ONLY] = { "kernel-only", "this kind of event carries no user stack" },
};

const char *stack_end_name(enum stack_end end)
{
	return end < STACK_END_COUNT && endings[end].name ? endings[end].name : "unknown";
}

const char *stack_end_text(enum stack_end end)
{
	return end < STACK_END_COUNT && endings[end].text ? endings[end].text : "unknown";
}

static void destroy_stack(struct shared *object)
{
	struct stack *stack = container_of(object, struct stack, shared);

	for (size_t i = 0; i < stack->depth; i++)
		shared_put(stack->frames[i].location);
	free(stack);
}

static bool stack_equals(const struct shared *object, const void *key)
{
	const struct stack *stack = (const struct stack *)object;
	const struct stack_key *wanted = key;

	return object->destroy == destroy_stack && stack->depth == wanted->depth &&
	       stack->end == wanted->end &&
	       (!stack->depth ||
		!memcmp(stack->frames, wanted->frames, stack->depth * sizeof(struct frame)));
}

const struct stack *stack_intern(struct intern_cache *cache, const struct frame *frames,
				 size_t depth, enum stack_end end)
{
	uint64_t code_hash = hash_add(0, end), hash = 0;

	for (size_t i = 0; i < depth; i++) {
		code_hash = hash_add(code_hash, frames[i].location->shared.hash);
		hash = hash_add(hash, frames[i].address);
	}
	hash = hash_add(hash, code_hash);

	struct stack *stack =
		intern_find(cache, hash, stack_equals, &(struct stack_key){ frames, depth, end });

	if (stack)
		return stack;
	stack = shared_alloc(sizeof(*stack) + depth * sizeof(*frames), hash, destroy_stack);
	stack->code_hash = code_hash;
	stack->depth = (uint16_t)depth;
	stack->end = (uint8_t)end;
	for (size_t i = 0; i < depth; i++) {
		stack->frames[i] =
			(struct frame){ frames[i].address, shared_get(frames[i].location) };
		if (frames[i].location->language)
			stack->language_end = (uint16_t)(i + 1);
	}
	intern_add(cache, &stack->shared);
	return stack;
}

bool stack_is_named(const struct stack *stack)
{
	if (!stack || atomic_load_explicit(&stack->known_named, memory_order_acquire))
		return true;
	for (size_t i = 0; i < stack->depth; i++)
		if (!location_is_named(stack->frames[i].location))
			return false;
	atomic_store_explicit(&((struct stack *)stack)->known_named, true, memory_order_release);
	return true;
}

bool stack_next_line(const struct stack *stack, struct stack_line *line)
{
	static const struct location_name unknown = { 0 };

	if (!stack || line->next_frame >= stack->depth)
		return false;
	line->frame = &stack->frames[line->next_frame];

	const struct location *location = location_latest(line->frame->location);
	size_t count = location_is_named(location) ? location->name_count : 0;

	/* The location may have been renamed since the last step. */
	line->name = count ? &location->names[MIN(line->next_name, count - 1)] : &unknown;
	if (++line->next_name >= count) {
		line->next_frame++;
		line->next_name = 0;
	}
	return true;
}

bool stack_frame_is_runtime(const struct stack *stack, const struct frame *frame)
{
	const char *object = frame->location->object;

	if (!stack->language_end || frame->location->language || !object)
		return false;

	const struct frame *outermost = &stack->frames[stack->language_end - 1];
	const char *runtime = outermost->location->object, *file = path_basename(object);

	return (runtime && !strcmp(object, runtime)) ||
	       (frame > outermost &&
		(starts_with(file, "libc.so") || starts_with(file, "libc-2.") ||
		 starts_with(file, "ld-musl")));
}

void stack_format_function(struct buffer *out, const struct stack_line *line)
{
	const struct location *location = line->frame->location;

	if (line->name->symbol) {
		escape_c_string(out, line->name->symbol);
		return;
	}
	if (location->language) {
		buffer_printf(out, "[unknown %s]", language_name(location->language));
		return;
	}
	if (location->object && !location->kernel) {
		escape_c_string(out, path_basename(location->object));
		buffer_add_char(out, '+');
	}
	buffer_add_hex(out, location_function_offset(location));
}

void stack_format_short_function(struct buffer *out, const struct stack_line *line)
{
	const char *symbol = line->name->symbol;
	bool is_java = symbol && line->frame->location->language == LANGUAGE_JAVA;
	const char *method = is_java ? strrchr(symbol, '.') : NULL;
	const char *class = method ? memrchr(symbol, '.', (size_t)(method - symbol)) : NULL;

	if (class)
		escape_c_string(out, class + 1);
	else
		stack_format_function(out, line);
}
