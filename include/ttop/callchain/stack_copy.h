/* A user stack as BPF programs send it. They include this header too. */
#pragma once

#include <linux/types.h>

/*
 * PT_REGS_WORDS is the part of the kernel's struct pt_regs that holds the user registers. The
 * others are indices into the 64-bit ucontext_t of a signal frame, taken as words.
 */
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define PT_REGS_WORDS 21
#define UCONTEXT_GOROUTINE 11
#define UCONTEXT_SP 20
#else
#define PT_REGS_WORDS 34
#define UCONTEXT_GOROUTINE 51
#define UCONTEXT_SP 54
#endif
#define UCONTEXT_ALIGNMENT 16
/* The kernel's signal frame, with all vector state, is smaller than this. */
#define SIGNAL_FRAME_MAX 16384ULL

/*
 * The bytes follow: those of a struct python_copy with its frames, @size from the stack pointer
 * upward, then those of the interrupted stack.
 */
struct stack_copy {
	__u32 size, interrupted_size;
	__u32 python_size;
	__u16 full, interrupted_full; /* the copy stopped at its size limit */
	__u64 interrupted_sp; /* of the code that a handler on sigaltstack has interrupted */
};

/* The start of a ucontext_t. The kernel gives it no link, and the bounds of the alternate stack. */
struct ucontext_head {
	__u64 flags, link;
	__u64 stack_start, stack_flags, stack_size;
};

/* What leads from a thread to its local variables and to its C library's description of it. */
struct thread_anchors {
	__u64 thread_pointer, robust_list;
};

/* Of a thread that sleeps. */
struct task_registers {
	__u64 words[PT_REGS_WORDS];
	struct thread_anchors anchors;
};
