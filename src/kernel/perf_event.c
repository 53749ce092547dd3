#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/perf.h>
#include <unistd.h>

int perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}

bool perf_counts_losses(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
					.read_format = PERF_FORMAT_LOST, .disabled = 1,
					.exclude_kernel = 1 };
	int fd = perf_event_open(&attr, 0, -1, -1);

	return fd < 0 ? errno != EINVAL : !close(fd);
}

int perf_event_open_cgroup(struct perf_event_attr *attr, int cgroup_fd, int cpu)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, cgroup_fd, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC | PERF_FLAG_PID_CGROUP);
}

static int explain_denial(struct error *err, const char *what)
{
	const char *lockdown = machine_lockdown();
	long paranoid;

	if (lockdown && !strcmp(lockdown, "confidentiality") &&
	    machine_has_capability(CAP_SYS_ADMIN))
		return error_set(err,
				 "cannot watch %s: the kernel is locked down for confidentiality. "
				 "Boot with lockdown=integrity.",
				 what);
	if (machine_has_capability(CAP_SYS_ADMIN))
		return error_set(err,
				 "cannot watch %s: a sandbox or security module forbids perf "
				 "events. Run ttop on the host, or in a privileged container.",
				 what);
	if (!geteuid())
		return error_set(err,
				 "cannot watch %s: root lacks CAP_SYS_ADMIN here. Run ttop on the "
				 "host, or in a privileged container.",
				 what);
	if (file_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoid))
		return error_set(err, "cannot watch %s: permission denied. Run ttop with sudo.",
				 what);
	return error_set(err,
			 "cannot watch %s: kernel.perf_event_paranoid is %ld. Run ttop with sudo.",
			 what, paranoid);
}

int perf_explain_refusal(struct error *err, int cause, const char *what)
{
	const char *reason;

	switch (cause) {
	case EACCES:
	case EPERM:
		explain_denial(err, what);
		errno = cause;
		return -1;
	case EMFILE:
		reason = "each event takes a descriptor for each thread and CPU, and the limit on "
			 "open files is reached. Raise it (ulimit -Hn), or use -a with --comm";
		break;
	case ENFILE:
		reason = "the system's limit on open files is reached. Raise fs.file-max";
		break;
	case ENOSYS:
		reason = "this kernel has no perf events. Boot one with CONFIG_PERF_EVENTS";
		break;
	case ESRCH:
		reason = "the target has exited. Choose a running one";
		break;
	case ENOMEM:
		reason = "the kernel is short of memory. Lower --buffer";
		break;
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		reason = "this kernel or machine does not offer that event";
		break;
	default:
		reason = errno_text(cause);
	}
	error_set(err, "cannot watch %s: %s.", what, reason);
	errno = cause;
	return -1;
}
