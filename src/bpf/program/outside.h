/* Lets user space run the code that copies Python frames, for a thread that sleeps. */
#pragma once

#include <linux/types.h>
#include <ttop/base/macros.h>

#define __noinline static
#undef __always_inline
#define __always_inline inline
#define barrier_var(variable)
#define KEEP_LOOP
#define UNROLL_LOOP
#define at_most(size, limit) MIN((__u64)(size), (__u64)(limit))

/* The file that includes this defines it. */
static long read_user(void *to, __u64 size, __u64 address);
