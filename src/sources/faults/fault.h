/*
 * The kernel reports a fault in steps. capture/ reads the steps and joins them into a fault. event/
 * makes that an event, and emits it once its symbols have been looked up.
 */
#pragma once

#include <ttop/sources/faults.h>

#include "capture/stack_record.h"

struct fault_step {
	enum step_kind kind;
	bool selected; /* it is the one step that counts a fault which the user asked for */
	bool in_kernel;
	int cpu;
	uint64_t time_ns, address, ip;
	enum fault_access access;

	int signal, signal_code;
	bool signal_kills;
	const struct signal_details *details; /* NULL without BPF */

	bool has_state;		 /* registers and stacks were sampled */
	uint64_t resident_pages; /* 0 if not known */
	struct user_stack user;
	const uint64_t *kernel_chain;
	size_t kernel_depth;
};

enum fault_outcome {
	OUTCOME_MINOR,
	OUTCOME_MAJOR,
	OUTCOME_UNRESOLVED, /* neither an end nor a signal was reported */
	OUTCOME_HANDLED,
	OUTCOME_CRASH,
};

struct fault {
	const struct task *task; /* a reference */
	bool selected, in_kernel, has_address;
	int cpu;
	uint64_t begin_ns, end_ns; /* 0 if not seen */
	uint64_t address, ip;
	enum fault_access access;
	enum fault_outcome outcome;
	int signal, signal_code;
	struct signal_details *details; /* its own, or NULL */
	/* The command ended right after it, so its exit status tells whether this was a crash. */
	bool awaits_exit_status;

	bool has_state;
	uint64_t resident_pages;
	struct user_stack user;
	struct buffer stack_memory; /* what @user points into */
	VECTOR(uint64_t) kernel_chain;
};
