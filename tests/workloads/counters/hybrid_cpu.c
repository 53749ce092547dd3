/*
 * For LD_PRELOAD: makes CPUs 0 and 1 two kinds of core, with the PMU types 40 and 41. Each hardware
 * event becomes the tracepoint $HYBRID_EVENT, and runs only on the CPU of its PMU. With
 * $HYBRID_BY_CPU, the config cannot name the PMU, as on arm before Linux 6.6.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

#define FIRST_TYPE 40

/* The CPU on which the event counts, or -1 if the kernel would refuse it. */
static long cpu_of(const struct perf_event_attr *attr, long cpu)
{
	long type = attr->type >= FIRST_TYPE ? attr->type : (long)(attr->config >> 32);
	long own = type ? type - FIRST_TYPE : 0;

	if (getenv("HYBRID_BY_CPU") && attr->type < FIRST_TYPE)
		return type ? -1 : cpu < 0 ? 0 : cpu;
	return cpu < 0 || cpu == own ? own : -1;
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr attr;
	long args[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	if (number != SYS_perf_event_open)
		return real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
	attr = *(const struct perf_event_attr *)args[0];
	if (attr.type != PERF_TYPE_SOFTWARE) {
		args[2] = cpu_of(&attr, (int)args[2]);
		if (args[2] < 0) {
			errno = ENOENT;
			return -1;
		}
		attr.type = PERF_TYPE_TRACEPOINT;
		attr.config = strtoul(getenv("HYBRID_EVENT"), NULL, 10);
	}
	return real(number, &attr, args[1], args[2], args[3], args[4]);
}
