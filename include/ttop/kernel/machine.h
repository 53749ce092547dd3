/* Facts about this machine and ttop's rights on it. */
#pragma once

#include <ttop/base/vector.h>

#define MAX_CPU_NUMBER 8191

/* Replaces @cpus with the CPUs that are online now. */
void machine_online_cpus(struct id_list *cpus);
/* Never 0. It changes when the CPU goes offline and comes back. */
uint64_t machine_cpu_generation(int cpu);
/* One more than the highest CPU number that this machine can have. */
int machine_cpu_limit(void);
/* Whether ttop has the capability (CAP_*). */
bool machine_has_capability(int capability);
/* "integrity" or "confidentiality"; NULL without lockdown. */
const char *machine_lockdown(void);
/* Whether some processes of this machine are invisible to ttop. */
bool machine_in_pid_namespace(void);
/* What ttop's time namespace adds to CLOCK_MONOTONIC. The kernel's records ignore it. */
int64_t machine_monotonic_offset_ns(void);
/* Whether /proc belongs to another PID namespace, so that its numbers name other processes. */
bool machine_has_foreign_proc(void);
/* Whether the sysctl kernel.ftrace_enabled stops all function tracing. */
bool machine_ftrace_is_off(void);
/* Adds the numbers that name entries of a directory such as /proc or /proc/PID/task. */
int machine_list_ids(struct id_list *ids, const char *path_format, ...) PRINTF_LIKE(2);
