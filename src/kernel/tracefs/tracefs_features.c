/* What tracefs offers here. */
#include "tracefs_private.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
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
	if (!is_listed(tracing, needed) || (cause == ENOENT && !tracing_is_locked_down()))
		return error_set(err, "cannot use %s: that needs %s, which this kernel lacks.",
				 needed->name, needed->remedy);
	snprintf(what, sizeof(what), "use %s", needed->name);
	if (cause == ENODEV)
		return error_set(err, "cannot %s: the kernel has shut ftrace down. See dmesg.",
				 what);
	if (!cause && (feature == TRACING_FUNCTIONS || feature == TRACING_FUNCTION_GRAPH) &&
	    machine_ftrace_is_off())
		return error_set(err,
				 "cannot %s: the sysctl kernel.ftrace_enabled is 0. Set it to 1.",
				 what);
	if (!cause && feature == TRACING_PIPES && machine_in_pid_namespace())
		return error_set(err,
				 "cannot use ftrace from inside a PID namespace: it knows tasks "
				 "only by the host's pids. Run ttop in the host's namespace.");
	if (!cause && feature == TRACING_INSTANCES && tracing_is_locked_down())
		cause = EPERM;
	return cause ? tracing_explain(err, cause, what) : 0;
}
