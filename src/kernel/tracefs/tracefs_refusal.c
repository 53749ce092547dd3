/* Why tracefs refuses, and the remedy. */
#include "tracefs_private.h"

#include <errno.h>
#include <linux/capability.h>
#include <ttop/base/errnos.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

bool tracing_is_locked_down(void)
{
	const char *lockdown = machine_lockdown();

	return lockdown && !strcmp(lockdown, "confidentiality");
}

static const char *reason_for(int cause)
{
	bool denied = cause == EPERM || cause == EACCES;

	if (denied && geteuid())
		return "tracefs is for root. Run ttop with sudo.";
	/* Under lockdown, new files are not made, and so a new instance is invalid. */
	if ((denied || cause == EINVAL || cause == ENOENT) && tracing_is_locked_down())
		return "the kernel is in lockdown (confidentiality), which forbids tracing. "
		       "Boot with lockdown=integrity, or without Secure Boot.";
	if (denied && !machine_has_capability(CAP_SYS_ADMIN))
		return "ttop lacks CAP_SYS_ADMIN. Run it on the host, or in a privileged "
		       "container.";
	if (denied)
		return "the kernel refuses it even to root (Operation not permitted). A security "
		       "module, a user namespace or the kernel's own policy forbids it: run ttop "
		       "on a host that allows it.";
	if (cause == EROFS)
		return "tracefs is mounted read-only. Remount it, or give ttop CAP_SYS_ADMIN.";
	if (cause == ENOMEM)
		return "the kernel is out of memory. Lower --buffer.";
	return errno_text(cause);
}

int tracing_explain(struct error *err, int cause, const char *what)
{
	error_set(err, "cannot %s: %s", what, reason_for(cause));
	errno = cause;
	return -1;
}
