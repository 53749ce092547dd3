/* What the BPF program sends. perf adds time, thread, registers and the kernel stack. */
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

/* A struct stack_copy follows. */
struct stack_record {
	__u64 address;
	__s64 resident_pages;
	__u64 trigger;
};
