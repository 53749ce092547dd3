/* The kernel stack of a sleeping thread. /proc has only its names, which become addresses again. */
#pragma once

#include <sys/types.h>
#include <ttop/base/macros.h>

struct kernel_stacks;

struct kernel_stacks *kernel_stacks_alloc(void);
void kernel_stacks_free(struct kernel_stacks *stacks);
/* Returns the depth, which is 0 if the kernel hides the stack or its addresses. */
size_t kernel_stack_read(struct kernel_stacks *stacks, pid_t tid, uint64_t *frames, size_t max);
