/* The cgroup whose memory is used up. It is often removed as soon as the OOM killer has struck. */
#pragma once

#include "builder.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cgroup {
	int level;
	void *root;
};

struct cgroup_subsys {
	const char *name;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys *ss;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct task_struct___cgroups {
	struct css_set *cgroups;
};

struct page_counter {
	struct counter64 usage;
	unsigned long max;
	struct page_counter *parent;
};

struct mem_cgroup {
	struct page_counter memory;
};

#pragma clang attribute pop

#define MAX_CONTROLLERS 16
#define MAX_CGROUP_LEVELS 16
/* The charge that failed, and those that CPUs hold in stock, are smaller than this. */
#define CHARGE_PAGES 64

/* The task's struct mem_cgroup if that is controller @index, whose number varies; else 0. */
__noinline __u64 memory_controller_at(__u64 groups, __u32 index)
{
	struct css_set *set = (struct css_set *)groups;
	struct cgroup_subsys_state *controller = NULL;
	char name[8] = {};

	if (index >= bpf_core_field_size(set->subsys) / sizeof(controller))
		return 0;
	bpf_probe_read_kernel(&controller, sizeof(controller),
			      (void *)&set->subsys + index * sizeof(controller));
	bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(controller, ss, name));
	return name[0] == 'm' && name[1] == 'e' && name[2] == 'm' ? (__u64)controller : 0;
}

__noinline int find_memory_limit(struct memory_limit_facts *out, __u64 victim)
{
	__u64 controller = 0;

	if (!out || !bpf_core_type_exists(struct mem_cgroup))
		return 0;

	struct css_set *set = BPF_CORE_READ((struct task_struct___cgroups *)victim, cgroups);

	for (__u32 i = 0; i < MAX_CONTROLLERS && !controller; i++)
		controller = memory_controller_at((__u64)set, i);

	struct cgroup *own = BPF_CORE_READ(set, dfl_cgrp);
	struct cgroup *charged = BPF_CORE_READ((struct cgroup_subsys_state *)controller, cgroup);
	struct page_counter *counter =
		controller ? &((struct mem_cgroup *)controller)->memory : NULL;

	out->is_unified = BPF_CORE_READ(own, root) == BPF_CORE_READ(charged, root);
	out->levels_up = BPF_CORE_READ(own, level) - BPF_CORE_READ(charged, level);
	for (int i = 0; i < MAX_CGROUP_LEVELS && counter; i++, out->levels_up++) {
		__u64 limit = BPF_CORE_READ(counter, max);

		if (BPF_CORE_READ(counter, usage.counter) + CHARGE_PAGES >= limit) {
			out->pages = limit;
			return 0;
		}
		counter = BPF_CORE_READ(counter, parent);
	}
	return 0;
}
