/* Makes a struct user_stack of what the kernel sends. It points into the record. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/callchain/unwind.h>
#include <ttop/kernel/perf.h>

/* The registers have ABI_NONE if the sample has none, or is a kernel thread's. */
void user_stack_from_sample(struct user_stack *stack, const struct perf_sample *sample);
/* Sets all but the registers from a BPF program's struct stack_copy. False if that is damaged. */
bool user_stack_from_copy(struct user_stack *stack, const void *copy, size_t size);
/* If the copy is of an alternate signal stack, the interrupted code's stack pointer; else 0. */
uint64_t user_stack_find_interrupted(const struct user_stack *stack);
/* Makes @kept a copy of @stack that outlives the record. Its bytes replace those of @memory. */
void user_stack_keep(struct user_stack *kept, struct buffer *memory,
		     const struct user_stack *stack);
