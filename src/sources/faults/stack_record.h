/* What the BPF program sends. perf adds the time, the thread, the registers and the kernel stack.
 */
#pragma once

#include <linux/types.h>

/* With all that perf adds, a record must stay below 64 KiB. */
#define STACK_RECORD_MAX_BYTES (60 * 1024)

enum stack_trigger {
	TRIGGER_BEGIN,
	TRIGGER_MINOR,
	TRIGGER_MAJOR,
	TRIGGER_OVERFLOW,
};

/* The user stack follows, from the stack pointer upward. */
struct stack_record {
	__u64 address;
	__s64 resident_pages;
	__u32 size;
	__u32 trigger;
};
