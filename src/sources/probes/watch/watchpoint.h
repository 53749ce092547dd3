/* Opens the perf events of hardware watchpoints, and gives their samples a record. */
#pragma once

#include <ttop/callchain/user_stack.h>

#include "src/sources/probes/run/probe.h"

/* What stands for a tracepoint's record. */
struct watch_record {
	uint64_t address, ip;
};

int watchpoint_load_layout(struct layout *out, struct error *err);
/* Whether the address is yet unknown, since it is in a file that the command has still to load. */
bool watchpoint_awaits_command(const struct probe *probe);
/* Whether the process has mapped the file of the watched variable. */
bool watchpoint_is_loaded(const struct probe *probe, pid_t pid);
/* On x86-64 a sample comes after the instruction, which may end its line. This steps back. */
void watchpoint_step_back(const struct probe *probe, const struct perf_sample *sample,
			  struct user_stack *user);
/* Sets the reader's watch. @options has what all kinds of probe ask for. */
int watchpoint_open(struct event_reader *reader, struct perf_watch_options *options,
		    struct error *err);
