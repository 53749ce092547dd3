/* Calls that a seccomp filter answered, or that need a capability. */
#include <linux/capability.h>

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

/* The kernel's entry tracepoint comes after the filter, so a call that it answers has no entry. */
bool seccomp_answered(struct inquiry *inquiry)
{
	const char *path = event_first_path(inquiry->event);

	inquiry->at_call = inquiry->facts;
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
