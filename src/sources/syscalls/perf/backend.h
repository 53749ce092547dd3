/*
 * Syscalls through perf events alone. Entries and paths have rings of their own, so that the losses
 * of the other rings are losses of rows.
 */
#pragma once

#include <asm/perf_regs.h>
#include <ttop/kernel/trace_field.h>

#include "src/sources/syscalls/backend.h"
#include "src/sources/syscalls/events/calls.h"
#include "src/sources/syscalls/proc/late_read.h"
#include "strings.h"

#ifdef __x86_64__
#define ENTRY_REGISTERS (1 << PERF_REG_X86_CX | 1 << PERF_REG_X86_IP)
#else
#define ENTRY_REGISTERS (1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP)
#endif

/* The id of each tracepoint, and the fields that are read. */
struct tracepoint_formats {
	int entry_id, exit_id, signal_id;
	struct trace_field entry_number, entry_args;
	struct trace_field exit_number, exit_result;
	struct trace_field signal_number, signal_code, signal_handler;
};

struct perf_backend {
	struct backend backend;
	struct syscalls *syscalls;
	struct tracing *tracing;
	struct tracepoint_formats formats;
	struct perf_channel *entries, *results;
	struct perf_watch *other_results, *signals;
	struct perf_strings *strings;
	struct map calls; /* by thread */
	bool lost_entries;
	struct buffer record;
	struct late_read read;
};

/* calls.c: the channels' callbacks. The watches of entries and of results have no tag. */

void perf_calls_on_entry(void *context, void *tag, const struct perf_sample *sample);
void perf_calls_on_entries_lost(void *context, uint64_t time_ns, int cpu, uint64_t count);
void perf_calls_on_result(void *context, void *tag, const struct perf_sample *sample);
/* Frees a value of the backend's map. NULL is fine. */
void thread_call_free(void *memory);
