/*
 * What the BPF program notes at the moment of a failure, since the process may be gone before
 * anyone can look at it. Shared between that program and user space.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <ttop/bpf/error_output.h>

#define RESOURCE_LIMITS 16
/* For EMFILE, the names of this many descriptors are noted, spread evenly below the limit. */
#define SAMPLED_FILES 64

/* Comes with every failed call that is not routine, and with signals and exits. */
struct task_facts {
	struct {
		__u64 soft, hard;
	} limits[RESOURCE_LIMITS];
	__u64 mapped_pages, data_pages, locked_pages, stack_top;
	__u64 user_tasks; /* what counts against RLIMIT_NPROC; 0 before Linux 6.1 */
	__u64 root_inode;
	__u32 root_mount;  /* its id in mountinfo */
	__u32 root_device; /* as the kernel keeps it, with 20 bits for the minor number */
	__u32 network_namespace, user_namespace, ipc_namespace;
	__u32 mappings;
	bool root_is_mount, has_seccomp_filter;
	bool has_landlock;	   /* it or an ancestor restricted itself while it was traced */
	char apparmor_profile[64]; /* for EACCES, if one is enforced; else empty */
};

enum drop_direction {
	DROP_OUTGOING,
	DROP_INCOMING,
	DROP_DIRECTIONS
};

/* The last packet that the kernel dropped on a local port. */
struct drop_facts {
	__u64 time_ns;	 /* 0 if there is none */
	__u32 reason;	 /* the running kernel's enum skb_drop_reason */
	__be32 peer_end; /* the last four bytes of the address */
	__u16 local_port, peer_port;
	__u8 protocol;
};

/* Of the descriptor that is the call's first argument. */
struct descriptor_facts {
	__u64 inode, size, position;
	__u32 flags; /* O_RDWR and so on */
	/* The rest is of a socket. */
	__u32 network_namespace, send_buffer, receive_buffer;
	bool is_ipv6_only;
	struct drop_facts drops[DROP_DIRECTIONS];
};

/* What the kernel announced during the call. */
struct remark_facts {
	char text[160];	  /* its reason for a refusal; empty if it gave none */
	__u32 capability; /* the last that a check found missing */
	bool lacked_capability;
	bool is_from_log; /* @text is what it logged meanwhile, which may be about something else */
};

/* Where a path lies that nobody has read, so that its page is only in the mapped file. */
struct unread_path_facts {
	__u64 inode, offset;
};

/* For E2BIG. Sizes include the final NUL. */
struct exec_facts {
	__u64 bytes;
	__u32 words, longest;
	__u32 longest_index; /* in its list */
	bool longest_is_variable;
	bool is_complete; /* all words were measured */
	char longest_start[64];
};

enum signal_origin {
	SENT_BY_KERNEL,
	SENT_BY_PROCESS,  /* with kill() or its like */
	SENT_FOR_PROCESS, /* by the kernel, for something else that the process did */
	SENT_AT_PARENT_DEATH,
};

/* The innermost cgroup of a process that was at its memory limit when the kernel sent SIGKILL. */
struct memory_limit_facts {
	__u64 pages;	 /* 0 if there was none */
	__u32 levels_up; /* from the process's own cgroup */
	bool is_unified; /* else the levels are those of another hierarchy */
};

/* The mapped file behind the address of a SIGBUS. */
struct mapped_file_facts {
	__u64 offset, size;
	__u64 magic; /* of its file system; 0 if there is no file */
	char name[48];
};

struct sender_facts {
	__u64 address; /* of a fault */
	__s32 code;
	__u32 signal; /* 0 if the sending was not seen */
	__u32 origin;
	__u32 pid, uid; /* the pid is 0 outside ttop's namespace */
	char comm[16];
	bool was_raised_again; /* by the receiver, as a handler does once it has cleaned up */
	bool from_receiver;    /* the kernel sent it while the receiver ran */
	__u64 sent_ns;
	struct memory_limit_facts memory_limit;
	struct mapped_file_facts mapped_file;
};

/* For a signal or an exit. */
struct death_facts {
	struct sender_facts sender;
	__u64 cpu_ns; /* counted only while there is a limit on it */
	bool by_oom_killer;
};
