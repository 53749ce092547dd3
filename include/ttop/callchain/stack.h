/* A callchain, innermost first: kernel frames, then user frames. Immutable. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/callchain/unwind.h>

#define STACK_DEFAULT_DEPTH 256
#define STACK_MAX_FRAMES 4096

struct stack {
	struct shared shared;
	uint64_t code_hash; /* equal for the same code, wherever it was loaded */
	uint16_t depth;
	uint16_t language_end; /* after the outermost frame that has a language; else 0 */
	uint8_t end;	       /* enum stack_end */
	atomic_bool known_named;
	struct frame frames[];
};

/* The stack of these frames, from @cache; see intern_collect() for how long it is valid. */
const struct stack *stack_intern(struct intern_cache *cache, const struct frame *frames,
				 size_t depth, enum stack_end end);

/* Whether every frame has its final names. True for NULL. */
bool stack_is_named(const struct stack *stack);

/* One line of a callchain: an inlined function counts as a line of its own. */
struct stack_line {
	const struct frame *frame;
	const struct location_name *name; /* all unknown while the names have not come */
	size_t next_frame, next_name;
};

/* Steps @line, zeroed at first, outward. False at the end. @stack may be NULL. */
bool stack_next_line(const struct stack *stack, struct stack_line *line);
/* "main", or without a symbol where the function begins: "libc.so.6+0x271d0". Escaped. */
void stack_format_function(struct buffer *out, const struct stack_line *line);
/* The same for a narrow column, which a Java method's package alone would fill. */
void stack_format_short_function(struct buffer *out, const struct stack_line *line);

/* Whether only the offset in its function tells where in there @line is. */
static inline bool stack_line_needs_offset(const struct stack_line *line)
{
	return line->name->symbol && !line->name->file && !line->name->inlined &&
	       !line->frame->location->language;
}

/* Whether @frame is machine code of what runs the stack's Python or Java, or only starts that. */
bool stack_frame_is_runtime(const struct stack *stack, const struct frame *frame);
/* The innermost frame's location that has a language, or NULL. @stack may be NULL. */
const struct location *stack_find_language(const struct stack *stack);

/*
 * The innermost line of the program's own code: not the kernel's, a runtime's, a standard library's
 * or that of a probed function itself. With @is_callee, the stack begins in that function. Among
 * Python's lines, those of installed packages count only if the program has none.
 */
bool stack_call_site(const struct stack *stack, bool is_callee, struct stack_line *line);

/* JSON's "stack_end": "complete", "max-stack" and so on. */
const char *stack_end_name(enum stack_end end);
/* For people: why the chain stops, and what would help. */
const char *stack_end_text(enum stack_end end);
