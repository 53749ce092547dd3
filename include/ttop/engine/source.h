/* A source turns kernel records into events. It never prints or draws. */
#pragma once

#include <ttop/event/source_class.h>

struct perf_sample;

/* All of these run in capture; see capture.h. */

/* A string for a value. Valid until the end of the round, and beyond with a reference. */
const struct string *source_string(struct source *source, const void *bytes, size_t length);

/*
 * Applies the target's narrowing, and leaves out ttop itself. Ask before any costly decoding; a
 * refused event is counted as filtered.
 */
bool source_wants(struct source *source, struct thread *thread, int cpu);

/*
 * The callchain of kernel addresses (perf's context markers are skipped) and then of @user, cut at
 * --max-stack. Without @user it ends with @end_without_user. NULL when callchains are off.
 */
const struct stack *source_unwind(struct source *source, struct thread *thread,
				  const uint64_t *kernel, size_t kernel_count,
				  const struct user_stack *user, enum stack_end end_without_user);
/* The same, from a sample's callchain, registers and stack. */
const struct stack *source_unwind_sample(struct source *source, struct thread *thread,
					 const struct perf_sample *sample);

/* Stores an event, with references of its own and its order. False if it was counted as lost. */
bool source_emit(struct source *source, const struct event *head, const struct value *values,
		 size_t count);
/* Marks a gap. @remedy names what would help, such as "raise --buffer". */
void source_emit_lost(struct source *source, uint64_t time_ns, int cpu, uint64_t count,
		      const char *remedy);
/* Marks a gap of unknown size. */
void source_emit_gap(struct source *source, uint64_t time_ns, const char *cause);
/* Tells the time of the oldest event that the source holds back, or 0 if it holds none. */
void source_set_held_since(struct source *source, uint64_t time_ns);
/* Counts events that passed the kernel's filter and that the source then dropped on purpose. */
void source_count_filtered(struct source *source, uint64_t count);
