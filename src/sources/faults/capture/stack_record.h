/* What the BPF program sends. perf adds time, thread, registers and the kernel stack. */
#pragma once

#include <ttop/bpf/error_output.h>

/* With all that perf adds, a record must stay below 64 KiB. */
#define STACK_RECORD_MAX_BYTES (60 * 1024)
/* x86-64 lets a function that calls none keep its variables below the stack pointer. */
#define RED_ZONE_BYTES 128
/* A bit for each of SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV. */
#define CRASH_SIGNALS 0x9f0

enum stack_trigger {
	TRIGGER_BEGIN,
	TRIGGER_MINOR,
	TRIGGER_MAJOR,
	TRIGGER_SIGNAL,
};

/* A struct stack_copy follows; for TRIGGER_SIGNAL, after a struct signal_details. */
struct stack_record {
	__u64 address;
	__s64 resident_pages;
	__u64 trigger;
};

struct signal_details {
	__u64 has_red_zone;
	__u8 red_zone[RED_ZONE_BYTES];
	__u64 stale_output; /* how many bytes of @output are too old to be about this signal */
	struct error_output output;
};
