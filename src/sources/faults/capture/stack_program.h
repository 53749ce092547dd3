/* The BPF program that sends faults with their stacks, and adds to the samples of signals. */
#pragma once

#include <ttop/engine/perf_channel.h>

#include "sampler_options.h"

/* Each part takes time to verify, so only those are loaded that are needed. */
struct stack_program_parts {
	bool faults, signals;
	enum step_kind selecting; /* the step of a fault that has the stack */
	size_t ring_bytes;	  /* for faults; 0 for --buffer */
};

struct stack_program;

/* @options must outlast it. NULL if this build, this kernel or this user cannot have it. */
struct stack_program *stack_program_load(const struct sampler_options *options,
					 const struct stack_program_parts *parts);
/* Handles the steps that are left, after the events that run it are closed. NULL is fine. */
void stack_program_free(struct stack_program *program);
/* What to run in place of the samples of a step; 0 if it is left to perf. NULL is fine. */
int stack_program_fd(const struct stack_program *program, enum step_kind kind);
/* Makes it write its copies of signals into @channel. See bpf_rings_open(). */
struct perf_watch *stack_program_open_rings(struct stack_program *program,
					    struct perf_channel *channel,
					    const struct perf_watch_options *options,
					    struct error *err);
/*
 * Runs it before each sample of @signals, and has it note what is written to standard error. False
 * if the kernel refuses.
 */
bool stack_program_follow_signals(struct stack_program *program, struct perf_watch *signals);
/* Has beginnings and signals tell of their exceptions. False if those are left to perf. */
bool stack_program_follow_exceptions(struct stack_program *program, bool in_kernel);
/* In capture. */
void stack_program_after_round(struct stack_program *program, uint64_t handled_ns);
