/* The BPF program that copies the stack of a fault. */
#pragma once

#include <ttop/engine/perf_channel.h>

#include "stack_record.h"

struct stack_program;

/*
 * Each trigger takes time to verify, so only those are loaded that have their bit in @triggers.
 * NULL if this build, this kernel or this user cannot have the program.
 */
struct stack_program *stack_program_load(unsigned int triggers, bool every_task);
void stack_program_free(struct stack_program *program);
/* Makes it write into @channel. See bpf_rings_open(). */
struct perf_watch *stack_program_open_rings(struct stack_program *program,
					    struct perf_channel *channel,
					    const struct perf_watch_options *options,
					    struct error *err);
int stack_program_fd(const struct stack_program *program, enum stack_trigger trigger);
/* Runs it before each sample of @signals, and has it note what is written to standard error. */
void stack_program_follow_signals(struct stack_program *program, struct perf_watch *signals);
