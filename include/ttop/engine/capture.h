/*
 * Capture owns the process model, the interning caches, the writing side of the store, and whatever
 * a source's callbacks touch. Code runs "in capture" when the loop calls it, or capture_call().
 */
#pragma once

#include <ttop/base/thread.h>
#include <ttop/callchain/stack.h>
#include <ttop/event/event.h>
#include <ttop/process/threads.h>

struct engine;

/* A barred thread ends ttop if it makes a call below. The screen bars its own. */
void capture_bar_thread(bool barred);

/* These wait for the current round to end. Call them neither in capture nor from the screen. */

/* Runs @job in capture, between two rounds. Capture waits for it, so it must not block. */
void capture_call(struct engine *engine, job_function *job, void *context);
/* Handles every record up to now, and lets readers see the events. */
void capture_flush(struct engine *engine);
void capture_copy(struct engine *engine, void *to, const void *from, size_t size);

/* Assigns to a variable that callbacks read. */
#define capture_set(engine, variable, value)                                            \
	do {                                                                            \
		__typeof__(variable) value_ = (value);                                  \
		capture_copy(engine, &(variable), &value_, sizeof(__typeof__(value_))); \
	} while (0)

/* In capture. */

struct threads *engine_threads(struct engine *engine);
struct symbols *engine_symbols(struct engine *engine);
/* Valid until the end of the round, and beyond with a reference. */
const struct stack *engine_intern_stack(struct engine *engine, const struct frame *frames,
					size_t depth, enum stack_end end);
/*
 * While an unwind table is being read, source_unwind() returns a stand-in, which a source may keep
 * and emit but not look into. This waits for the stack that it stands for.
 */
const struct stack *engine_whole_stack(struct engine *engine, const struct stack *stack);
/* Stores an event even if the store has no room. Sources usually want source_emit(). */
void engine_append(struct engine *engine, const struct event *head, const struct value *values,
		   size_t count);
