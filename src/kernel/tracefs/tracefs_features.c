/* What tracefs offers here, and why it refuses. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <ttop/base/errnos.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/tracefs.h>
#include <unistd.h>

static const struct requirement {
	const char *name;
	const char *remedy; /* what the kernel needs */
	const char *file;   /* is there if the kernel has the feature, and opens if it is allowed */
	int flags;
	const char *list, *entry; /* a file that must hold this text too */
} requirements[] = {
	[TRACING_EVENTS] = { "tracepoints", "CONFIG_EVENT_TRACING", "set_event" },
	[TRACING_INSTANCES] = { "ftrace instances", "CONFIG_TRACING", "instances" },
	[TRACING_KPROBES] = { "kprobes", "CONFIG_KPROBE_EVENTS", "kprobe_events",
			      O_WRONLY | O_APPEND },
	[TRACING_UPROBES] = { "uprobes", "CONFIG_UPROBE_EVENTS", "uprobe_events",
			      O_WRONLY | O_APPEND },
	[TRACING_EPROBES] = { "eprobes", "Linux 5.15 and CONFIG_PROBE_EVENTS", "dynamic_events",
			      O_WRONLY | O_APPEND, "README", "<attached-group>" },
	[TRACING_SYNTHETIC_EVENTS] = { "synthetic events", "CONFIG_SYNTH_EVENTS",
				       "synthetic_events", O_WRONLY | O_APPEND },
	[TRACING_HIST_TRIGGERS] = { "hist triggers", "CONFIG_HIST_TRIGGERS", "set_event", O_RDONLY,
				    "README", "hist:keys=" },
	[TRACING_FUNCTIONS] = { "the function tracer",
				"CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE",
				"available_filter_functions", O_RDONLY, "available_tracers",
				"function" },
	[TRACING_FUNCTION_GRAPH] = { "the function_graph tracer", "CONFIG_FUNCTION_GRAPH_TRACER",
				     "available_filter_functions", O_RDONLY, "available_tracers",
				     "function_graph" },
	[TRACING_PIPES] = { "ftrace", "CONFIG_TRACING", "instances" },
};

static bool is_locked_down(void)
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
	if ((denied || cause == EINVAL || cause == ENOENT) && is_locked_down())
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

static bool is_listed(struct tracing *tracing, const struct requirement *needed)
{
	struct buffer text = { 0 };
	bool listed = !needed->list || tracing_read(tracing, &text, "%s", needed->list) ||
		      strstr(text.data, needed->entry);

	buffer_free(&text);
	return listed;
}

int tracing_require(struct tracing *tracing, enum tracing_feature feature, struct error *err)
{
	const struct requirement *needed = &requirements[feature];
	int fd = tracing_open_file(tracing, needed->file, needed->flags);
	int cause = fd < 0 ? errno : 0;
	char what[64];

	if (fd >= 0)
		close(fd);
	if (!is_listed(tracing, needed) || (cause == ENOENT && !is_locked_down()))
		return error_set(err, "cannot use %s: this kernel was built without. It needs %s.",
				 needed->name, needed->remedy);
	snprintf(what, sizeof(what), "use %s", needed->name);
	if (cause == ENODEV)
		return error_set(err, "cannot %s: the kernel has shut ftrace down. See dmesg.",
				 what);
	if (!cause && feature == TRACING_PIPES && machine_in_pid_namespace())
		return error_set(err,
				 "cannot use ftrace from inside a PID namespace: it knows tasks "
				 "only by the host's pids. Run ttop in the host's namespace.");
	if (!cause && feature == TRACING_INSTANCES && is_locked_down())
		cause = EPERM;
	return cause ? tracing_explain(err, cause, what) : 0;
}

int tracing_check(enum tracing_feature feature, struct error *err)
{
	struct tracing *tracing = tracing_open(err);
	int result = tracing ? tracing_require(tracing, feature, err) : -1;

	tracing_close(tracing);
	return result;
}
