/* A user stack as BPF programs send it. They include this header too. */
#pragma once

#include <linux/types.h>

/* The part of the kernel's struct pt_regs that holds the user registers, in words. */
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define PT_REGS_WORDS 21
#else
#define PT_REGS_WORDS 34
#endif

/* The bytes follow, from the stack pointer upward. */
struct stack_copy {
	__u32 size;
	__u32 full; /* the copy stopped at its size limit */
};
