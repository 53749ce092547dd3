#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <ttop/base/file.h>

#include "install.h"

int undo_run(struct tracing *tracing, struct undo *undo, size_t mark, struct error *err)
{
	for (; undo->count > mark; undo->count--)
		if (cleanup_run(tracing, undo->items[undo->count - 1], err))
			return -1;
	if (!undo->count)
		vector_free(undo);
	return 0;
}

void undo_forget(struct tracing *tracing, struct undo *undo)
{
	vector_for_each(step, undo)
		cleanup_forget(tracing, *step);
	vector_free(undo);
}

static int roll_back(struct tracing *tracing, struct undo *undo, size_t mark)
{
	struct error ignored;

	undo_run(tracing, undo, mark, &ignored);
	return -1;
}

int kind_require(struct tracing *tracing, enum probe_kind kind, struct error *err)
{
	if (probe_kind_is_user(kind))
		return tracing_require(tracing, TRACING_UPROBES, err);
	if (kind <= PROBE_KRETPROBE)
		return tracing_require(tracing, TRACING_KPROBES, err);
	if (kind == PROBE_EPROBE)
		return tracing_require(tracing, TRACING_EPROBES, err);
	if (kind == PROBE_SYNTHETIC)
		return tracing_require(tracing, TRACING_SYNTHETIC_EVENTS, err);
	return tracing_require(tracing, TRACING_EVENTS, err);
}

int install_line(struct tracing *tracing, const char *path, const char *line,
		 struct probe_failure *failure)
{
	struct tracing_refusal *refusal = &failure->refusal;
	const char *fault;

	*refusal = (struct tracing_refusal){ .column = -1 };
	if (!tracing_append(tracing, path, line, refusal, &failure->error))
		return 0;
	if (!refusal->cause || refusal->cause == EACCES || refusal->cause == EPERM)
		return -1;
	snprintf(failure->line, sizeof(failure->line), "%s", line);
	if (!*refusal->message)
		snprintf(refusal->message, sizeof(refusal->message), "%s",
			 strerror(refusal->cause));
	if (line[0] == 'e' && strstr(refusal->message, "Attached event does not exist"))
		snprintf(refusal->message, sizeof(refusal->message),
			 "Attached event does not exist, or is itself a probe");
	if (refusal->column < 0 || (size_t)refusal->column >= strlen(line))
		return error_set(&failure->error, "the kernel refuses '%.300s': %s", line,
				 refusal->message);
	fault = line + refusal->column;
	return error_set(&failure->error, "the kernel refuses '%.300s': %s, at column %d ('%.*s')",
			 line, refusal->message, refusal->column + 1, (int)strcspn(fault, " "),
			 fault);
}

static int install_event(struct tracing *tracing, const struct planned_event *event,
			 struct undo *undo, struct probe_failure *failure)
{
	const char *file = events_file(tracing, event->kind);
	char *path = xasprintf("events/%s/%s", event->group, event->name);
	int result = kind_require(tracing, event->kind, &failure->error);

	/* The kernel would silently add a site to the event of that name. */
	if (!result && tracing_has(tracing, path))
		result = error_usage(&failure->error,
				     "%s/%s exists. Choose another name, or delete it with --del.",
				     event->group, event->name);
	for (size_t i = 0; i < event->lines.count && !result; i++) {
		char *line = events_file_line(file, event->lines.items[i]), *removal;

		result = install_line(tracing, file, line, failure);
		free(line);
		if (result || i)
			continue;
		removal = xasprintf("-:%s/%s", event->group, event->name);
		line = events_file_line(file, removal);
		vector_push(undo, cleanup_add(tracing, CLEANUP_APPEND, file, line));
		free(line);
		free(removal);
	}
	free(path);
	return result;
}

int install_events(struct tracing *tracing, const struct probe_plan *plan, struct undo *undo,
		   struct probe_failure *failure)
{
	size_t mark = undo->count;

	vector_for_each(event, &plan->events)
		if (event->lines.count && install_event(tracing, event, undo, failure))
			return roll_back(tracing, undo, mark);
	return 0;
}

int install_triggers(struct tracing *tracing, const struct probe_plan *plan, const char *instance,
		     struct undo *undo, struct probe_failure *failure)
{
	size_t mark = undo->count;

	vector_for_each(trigger, &plan->triggers) {
		char *path = xasprintf("%s/events/%s/trigger", instance, trigger->event);
		char *removal = xasprintf("!%s", trigger->text);
		int result = install_line(tracing, path, trigger->text, failure);

		if (!result)
			vector_push(undo, cleanup_add(tracing, CLEANUP_APPEND, path, removal));
		free(path);
		free(removal);
		if (result)
			return roll_back(tracing, undo, mark);
	}
	return 0;
}

static int make_instance(struct tracing *tracing, const char *path, struct undo *undo,
			 struct error *err)
{
	int fd = tracing_open_file(tracing, "instances", O_RDONLY | O_DIRECTORY);
	char *size = xasprintf("%s/buffer_size_kb", path);
	int result = fd < 0 ? -1 : mkdirat(fd, path_basename(path), 0750);

	if (result) {
		tracing_explain(err, errno, "make an instance for the triggers");
	} else {
		vector_push(undo, cleanup_add(tracing, CLEANUP_REMOVE_DIRECTORY, path, ""));
		result = tracing_set(tracing, size, "4", err);
	}
	file_close(&fd);
	free(size);
	return result;
}

int install_to_keep(struct tracing *tracing, const struct probe_plan *plan, struct undo *undo,
		    struct probe_failure *failure)
{
	size_t mark = undo->count;
	char *instance;
	int result;

	if (plan->kind == PROBE_WATCHPOINT)
		return error_usage(&failure->error,
				   "a watchpoint cannot outlive a run. Watch it with -e.");
	if (plan->exists)
		return error_usage(&failure->error, "%s/%s exists already, and -e watches it",
				   plan->group, plan->name);
	if (install_events(tracing, plan, undo, failure))
		return -1;
	if (!plan->triggers.count)
		return 0;
	instance = xasprintf(KEPT_INSTANCE "%s", plan->name);
	result = make_instance(tracing, instance, undo, &failure->error) ||
		 install_triggers(tracing, plan, instance, undo, failure);
	free(instance);
	return result ? roll_back(tracing, undo, mark) : 0;
}
