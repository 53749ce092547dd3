/* Calls that a seccomp filter answered, or that need a capability, an id or the right to trace. */
#include <limits.h>
#include <linux/capability.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/path_use.h"

static bool has_seccomp_filter(struct inquiry *inquiry)
{
	struct buffer status = { 0 };

	if (inquiry->facts)
		return inquiry->facts->has_seccomp_filter;
	file_read(&status, MIB, "/proc/%d/status", inquiry_thread(inquiry));

	bool has = strstr(status.data, "\nSeccomp:\t2");

	buffer_free(&status);
	return has;
}

/* Reads a path that was not in memory from the program or library that has it. */
static bool read_constant_path(struct inquiry *inquiry, char path[PATH_MAX])
{
	const struct evidence *evidence = inquiry->evidence;
	struct path_walk walk;
	struct statx file;
	bool is_same =
		walk_absolute(inquiry, string_text(evidence->unread_path_file) ?: "", &walk) &&
		walk.end == WALK_FOUND && !status_of(walk.fd, NULL, &file) &&
		file.stx_ino == evidence->unread_path.inode;
	int fd = is_same ? target_file_reopen(walk.fd) : -1;
	ssize_t length =
		fd < 0 ? -1 : pread(fd, path, PATH_MAX, (off_t)evidence->unread_path.offset);

	file_close(&fd);
	path_walk_free(&walk);
	return length > 0 && *path && memchr(path, '\0', length);
}

/* The kernel's entry tracepoint comes after the filter, so a call that it answers has no entry. */
bool seccomp_answered(struct inquiry *inquiry)
{
	const char *path = event_first_path(inquiry->event);
	char constant[PATH_MAX];

	inquiry->at_call = inquiry->facts;
	if (!path && read_constant_path(inquiry, constant)) {
		inquiry->at_call = false;
		path = constant;
	}
	return has_seccomp_filter(inquiry) &&
	       say(inquiry, "a seccomp filter refused %s%s%s before the kernel looked at it",
		   inquiry->call, path ? " of " : "", path ?: "");
}

#define NEEDS(capability) capability, #capability

/* What makes each call fail with EPERM. With a @word, only if an argument has that. */
static const struct need {
	const char *calls, *word;
	int capability;
	const char *name, *purpose;
} needs[] = {
	{ "mount umount* pivot_root fsopen fsmount fspick move_mount mount_setattr swapon swapoff "
	  "sethostname setdomainname setns",
	  NULL, NEEDS(CAP_SYS_ADMIN) },
	{ "chroot", NULL, NEEDS(CAP_SYS_CHROOT) },
	{ "reboot kexec_*", NULL, NEEDS(CAP_SYS_BOOT) },
	{ "init_module finit_module delete_module", NULL, NEEDS(CAP_SYS_MODULE) },
	{ "settimeofday clock_settime* adjtimex clock_adjtime*", NULL, NEEDS(CAP_SYS_TIME) },
	{ "iopl ioperm", NULL, NEEDS(CAP_SYS_RAWIO) },
	{ "acct", NULL, NEEDS(CAP_SYS_PACCT) },
	{ "syslog", NULL, NEEDS(CAP_SYSLOG) },
	{ "open_by_handle_at", NULL, NEEDS(CAP_DAC_READ_SEARCH) },
	{ "setuid* setreuid* setresuid*", NULL, NEEDS(CAP_SETUID), "taking another user's id" },
	{ "setgid* setregid* setresgid* setgroups*", NULL, NEEDS(CAP_SETGID), "changing groups" },
	{ "chown* fchown* lchown*", NULL, NEEDS(CAP_CHOWN), "giving a file this owner or group" },
	{ "kill tkill tgkill pidfd_send_signal rt_sigqueueinfo", NULL, NEEDS(CAP_KILL),
	  "signalling another user's process" },
	{ "mknod*", "CHR", NEEDS(CAP_MKNOD), "making a device" },
	{ "mknod*", "BLK", NEEDS(CAP_MKNOD), "making a device" },
	{ "socket", "RAW", NEEDS(CAP_NET_RAW), "a raw socket" },
	{ "socket", "PACKET", NEEDS(CAP_NET_RAW), "a packet socket" },
	{ "setsockopt", "MARK", NEEDS(CAP_NET_ADMIN), "this option" },
	{ "setsockopt", "RCVBUFFORCE", NEEDS(CAP_NET_ADMIN), "this option" },
	{ "setsockopt", "SNDBUFFORCE", NEEDS(CAP_NET_ADMIN), "this option" },
	{ "netlink", "ROUTE", NEEDS(CAP_NET_ADMIN), "changing the network" },
	{ "netlink", "NETFILTER", NEEDS(CAP_NET_ADMIN), "the firewall" },
	{ "netlink", "XFRM", NEEDS(CAP_NET_ADMIN), "IPsec" },
	{ "unshare clone*", NULL, NEEDS(CAP_SYS_ADMIN), "a new namespace" },
};

bool capability_is_missing(struct inquiry *inquiry)
{
	/* With a new user namespace come all capabilities, so something else has refused. */
	if (event_has_word(inquiry->event, "NEWUSER"))
		return false;
	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++) {
		if (!call_is(inquiry, need->calls) ||
		    (need->word && !event_has_word(inquiry->event, need->word)) ||
		    !inquiry_lacks(inquiry, need->capability))
			continue;
		inquiry->at_call = inquiry->facts;
		inquiry->caveat = NULL;
		return say(inquiry, "uid %u lacks %s, which %s needs", inquiry->credentials.euid,
			   need->name, need->purpose ?: inquiry->call);
	}
	return false;
}

bool id_is_unmapped(struct inquiry *inquiry)
{
	const uint32_t first_namespace = 0xeffffffd; /* PROC_USER_INIT_INO, where all are mapped */

	inquiry->at_call = true;
	return inquiry->facts && inquiry->facts->user_namespace != first_namespace &&
	       !(call_is(inquiry, "setgroups*") &&
		 (uint32_t)inquiry->evidence->args[0] > NGROUPS_MAX) &&
	       say(inquiry, "the process is in a user namespace that does not map this id "
			    "(uid_map and gid_map, /etc/subuid)");
}

bool tracing_is_refused(struct inquiry *inquiry)
{
	const struct credentials *ids = inquiry_credentials(inquiry);
	pid_t traced = (pid_t)inquiry->evidence->args[1];
	struct buffer text = { 0 };
	struct proc_status status;

	/* Behind another root, the number may be one of another PID namespace. */
	if (!(event_has_word(inquiry->event, "ATTACH") ||
	      event_has_word(inquiry->event, "SEIZE")) ||
	    !ids || inquiry_root(inquiry) < 0 || inquiry->root_owner != getpid() ||
	    proc_read_status(traced, &status))
		return false;
	file_read(&text, MIB, "/proc/%d/status", traced);

	const char *line = strstr(text.data, "\nTracerPid:");
	pid_t tracer = line ? (pid_t)strtol(line + strlen("\nTracerPid:"), NULL, 10) : 0;
	long scope = sysctl_number("kernel/yama/ptrace_scope");

	buffer_free(&text);
	if (tracer)
		return say_holder(inquiry, tracer) &&
		       say(inquiry, " traces pid %d already", traced);
	if (!inquiry_lacks(inquiry, CAP_SYS_PTRACE) && scope < 3)
		return false;
	if (scope < 3 && status.credentials.uid != ids->uid)
		return say(inquiry, "pid %d belongs to uid %u, and uid %u lacks CAP_SYS_PTRACE",
			   traced, status.credentials.uid, ids->uid);
	return scope > 0 &&
	       say(inquiry, "kernel.yama.ptrace_scope is %ld, which lets uid %u attach to %s",
		   scope, ids->uid, scope == 1 ? "its descendants only" : "nothing");
}

#define NAMED(capability) [capability] = #capability

static const char *const capability_names[] = { NAMED(CAP_CHOWN),
						NAMED(CAP_DAC_OVERRIDE),
						NAMED(CAP_DAC_READ_SEARCH),
						NAMED(CAP_FOWNER),
						NAMED(CAP_FSETID),
						NAMED(CAP_KILL),
						NAMED(CAP_SETGID),
						NAMED(CAP_SETUID),
						NAMED(CAP_SETPCAP),
						NAMED(CAP_LINUX_IMMUTABLE),
						NAMED(CAP_NET_BIND_SERVICE),
						NAMED(CAP_NET_BROADCAST),
						NAMED(CAP_NET_ADMIN),
						NAMED(CAP_NET_RAW),
						NAMED(CAP_IPC_LOCK),
						NAMED(CAP_IPC_OWNER),
						NAMED(CAP_SYS_MODULE),
						NAMED(CAP_SYS_RAWIO),
						NAMED(CAP_SYS_CHROOT),
						NAMED(CAP_SYS_PTRACE),
						NAMED(CAP_SYS_PACCT),
						NAMED(CAP_SYS_ADMIN),
						NAMED(CAP_SYS_BOOT),
						NAMED(CAP_SYS_NICE),
						NAMED(CAP_SYS_RESOURCE),
						NAMED(CAP_SYS_TIME),
						NAMED(CAP_SYS_TTY_CONFIG),
						NAMED(CAP_MKNOD),
						NAMED(CAP_LEASE),
						NAMED(CAP_AUDIT_WRITE),
						NAMED(CAP_AUDIT_CONTROL),
						NAMED(CAP_SETFCAP),
						NAMED(CAP_MAC_OVERRIDE),
						NAMED(CAP_MAC_ADMIN),
						NAMED(CAP_SYSLOG),
						NAMED(CAP_WAKE_ALARM),
						NAMED(CAP_BLOCK_SUSPEND),
						NAMED(CAP_AUDIT_READ),
						NAMED(CAP_PERFMON),
						NAMED(CAP_BPF),
						NAMED(CAP_CHECKPOINT_RESTORE) };

/* Only recent kernels announce their checks. */
bool capability_was_refused(struct inquiry *inquiry)
{
	const struct remark_facts *remark = &inquiry->evidence->remark;
	const struct credentials *ids = inquiry_credentials(inquiry);

	/* To account for memory, the kernel checks CAP_SYS_ADMIN and goes on either way. */
	if (!remark->lacked_capability || remark->capability >= ARRAY_SIZE(capability_names) ||
	    !ids || call_is(inquiry, "mmap* mremap mprotect exec* shm*"))
		return false;
	inquiry->at_call = true;
	inquiry->caveat = NULL;
	say(inquiry, "the kernel checked for %s, which uid %u ",
	    capability_names[remark->capability], ids->euid);
	return say(inquiry, inquiry_lacks(inquiry, (int)remark->capability) ?
				    "lacks" :
				    "has only inside its own user namespace");
}
