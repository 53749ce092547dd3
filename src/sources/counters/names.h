/* The kinds of counter name beyond the kernel's fixed ones. */
#pragma once

#include <ttop/sources/counters.h>

/* A zeroed @counter with this name and a scale of 1. */
static inline int counter_init(struct counter *counter, const char *name, struct error *err)
{
	*counter = (struct counter){ .scale = 1 };
	if (strlen(name) >= sizeof(counter->name))
		return error_usage(err,
				   "'%.40s...' is longer than the %zu bytes of a counter's name.",
				   name, sizeof(counter->name) - 1);
	memcpy(counter->name, name, strlen(name));
	return 0;
}

/* Gives one of the kernel's fixed events its usual name, and leaves others alone. */
void counter_find_name(struct counter *counter);

/* "PMU/EVENT/" or "PMU/TERM=VALUE,.../", given as @pmu and @terms. */
int pmu_resolve(struct counter *counter, const char *pmu, const char *terms, struct error *err);
/* Adds "PMU/EVENT/" for each event that a PMU names. */
void pmu_list_events(struct name_list *names);
/* Adds the CPUs that stand for a PMU outside the cores; none for any other. */
void pmu_list_cpus(uint32_t type, struct id_list *cpus);

/* Adds a counter for each tracepoint or probe that the two globs match. */
int tracepoints_resolve(struct counter_list *counters, const char *system, const char *event,
			struct error *err);
/* Adds "SYSTEM:EVENT" for each of them, if this user may see them. */
void tracepoints_list(struct name_list *names);

/* The PMU of one kind of core: cpu_core or cpu_atom on Intel, a cluster's on arm big.LITTLE. */
struct core_pmu {
	uint32_t type;
	struct id_list cpus;
};

struct core_pmu_list {
	VECTOR_FIELDS(struct core_pmu);
};

/* Adds nothing unless the machine has several kinds of core. */
void pmu_list_cores(struct core_pmu_list *cores);
void pmu_free_cores(struct core_pmu_list *cores);
