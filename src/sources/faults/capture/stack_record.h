/* What the BPF program sends: faults through the shared rings, and signals through perf. */
#pragma once

#include <ttop/bpf/error_output.h>
#include <ttop/bpf/ring_layout.h>
#include <ttop/callchain/stack_copy.h>

/* With all that comes before it, a record must stay below 64 KiB. */
#define STACK_RECORD_MAX_BYTES (60 * 1024)
#define KERNEL_CHAIN_MAX 256
/* x86-64 lets a function that calls none keep its variables below the stack pointer. */
#define RED_ZONE_BYTES 128
/* A bit for each of SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV. */
#define CRASH_SIGNALS 0x9f0

enum step_kind {
	STEP_BEGIN,
	STEP_MINOR, /* the fault was served */
	STEP_MAJOR,
	STEP_SIGNAL, /* the signal of a crash is being delivered */
	STEP_ACCESS, /* the processor's exception, just before the beginning */
};

enum fault_access {
	ACCESS_UNKNOWN,
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_EXECUTE,
};

/* From x86's error code. */
static inline enum fault_access access_of_exception(__u64 error_code)
{
	const __u64 write = 0x2, fetch = 0x10;

	if (error_code & fetch)
		return ACCESS_EXECUTE;
	return error_code & write ? ACCESS_WRITE : ACCESS_READ;
}

struct exception {
	__u64 address, ip;
	enum fault_access access;
};

/* For a fault's end that is not selected, this is the whole record. */
struct step_head {
	__u64 address;
	__u32 lost; /* the count of its CPU */
	__u8 kind, access, in_kernel;
};

/* The kernel's callchain follows, and then a struct stack_copy. */
struct selected_step {
	struct step_head head;
	__u64 ip, cgroup;
	__s64 resident_pages;
	__u64 kernel_depth;
	__u64 user_registers[PT_REGS_WORDS];
};

struct cpu_steps {
	struct ring_control ring;
	__u32 lost;	   /* selected steps that had no room */
	__u32 padding[15]; /* to a whole cache line */
};

/* A struct stack_copy follows. perf adds time, thread and registers. */
struct signal_details {
	__s64 resident_pages;
	struct exception exception; /* the thread's latest, unless a step has told of it */
	__u64 has_red_zone;
	__u8 red_zone[RED_ZONE_BYTES];
	__u64 stale_output; /* how many bytes of @output are too old to be about this signal */
	struct error_output output;
};
