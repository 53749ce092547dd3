#include <ttop/sources/counters.h>
#include <ttop/sources/faults.h>
#include <ttop/sources/functions.h>
#include <ttop/sources/probes.h>
#include <ttop/sources/syscalls.h>

#include "cli.h"

const struct command *const commands[] = {
	&trace_command,	 &probe_command, &ftrace_command, &faults_command, &stat_command,
	&doctor_command, NULL,
};

const struct source_class *const source_classes[SOURCE_COUNT] = {
	[SOURCE_SYSCALLS] = &syscalls_source_class,   [SOURCE_PROBES] = &probes_source_class,
	[SOURCE_FUNCTIONS] = &functions_source_class, [SOURCE_FAULTS] = &faults_source_class,
	[SOURCE_COUNTERS] = &counters_source_class,
};
