/* Which tasks a BPF program traces. Programs include this header too. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define KERNEL_UIDS 16

enum task_role {
	TASK_OUTSIDER,
	TASK_MEMBER,
	TASK_WAITING, /* a member from its exec on */
	TASK_SPARED,
};

/* Keep one for each task. A member's child is a member: set its role when it is forked. */
struct task_target {
	__u32 generation;
	__u32 pid; /* in ttop's namespace */
	__u8 role;
};

/* The map of roles has thread ids as keys, and process ids with this bit. */
#define ROLE_KEY_PROCESS (1U << 31)

struct target_rules {
	__u32 generation; /* each task looks up its role again when this changes */
	__u32 pid_namespace;
	__u32 uid_count;
	__u32 uids[KERNEL_UIDS];
	bool system, by_comm, by_cgroup;
};
