/*
 * What the BPF program notes at the moment of a failure, since the process may be gone before
 * anyone can look at it. Shared between that program and user space.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define RESOURCE_LIMITS 16
#define ERROR_OUTPUT_BYTES 512

/* Comes with every failed call that is not routine, and with signals and exits. */
struct task_facts {
	__u64 limits[RESOURCE_LIMITS]; /* the soft ones */
	__u64 mapped_pages, data_pages, locked_pages, stack_top;
	__u64 user_tasks; /* what counts against RLIMIT_NPROC */
	__u64 root_inode;
	__u32 root_mount; /* its id in mountinfo */
	__u32 network_namespace, user_namespace;
	__u32 mappings;
	bool root_is_mount, has_seccomp_filter;
};

/* Of the call's first descriptor. */
struct descriptor_facts {
	__u64 inode, size, position;
	__u32 flags; /* O_* */
	/* The rest is for sockets. */
	__u32 network_namespace;
	__u16 family, type, protocol;
	__u16 local_port;
	__be16 peer_port;
	bool is_ipv6_only;
	__u8 local[16], peer[16];
	__u32 peer_name_length;
	char peer_name[108]; /* the address of a Unix socket's peer */
};

/* For EMFILE. The names of some of the descriptors come with it. */
struct table_facts {
	__u32 open; /* below the limit */
};

/* For E2BIG. Sizes include the final NUL. */
struct exec_facts {
	__u64 bytes;
	__u32 words, longest;
	__u32 longest_index; /* in its list */
	bool longest_is_variable, is_complete;
	char longest_start[64];
};

/* For EAGAIN from a fork: the innermost cgroup that has no room for a task, if there is one. */
struct pids_facts {
	__u64 limit, tasks;
	char name[128];
};

/* For a signal or an exit. */
struct death_facts {
	__u64 cpu_ns, cpu_hard_limit;
	__u32 signal; /* the one whose sender is known, or 0 */
	__u32 sender_pid, sender_uid;
	char sender_comm[16];
	bool by_process; /* with kill() or its like; else the kernel raised it */
	bool by_parent_death, by_oom_killer;
};

/* The end of what a process wrote to descriptor 2. */
struct error_output {
	__u32 length;
	bool is_cut;
	char text[ERROR_OUTPUT_BYTES];
};
