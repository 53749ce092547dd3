#include <errno.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/kernel/proc.h>
#include <ttop/process/target_file.h>

#include "watch_plan.h"
#include "watchpoint.h"

int watchpoint_load_layout(struct layout *out, struct error *err)
{
	static const char format[] = "name: watchpoint\nID: 0\nformat:\n"
				     "\tfield:u8 common_type;\toffset:0;\tsize:1;\tsigned:0;\n\n"
				     "\tfield:void * address;\toffset:0;\tsize:8;\tsigned:0;\n"
				     "\tfield:void * ip;\toffset:8;\tsize:8;\tsigned:0;\n";
	struct field_meaning ip = { (char[]){ "ip" }, { MEANING_USER_SYMBOL } };

	if (layout_parse(out, "mem", format, strlen(format), NULL, err))
		return -1;
	layout_add_meanings(out, &(struct field_meanings){ &ip, 1 });
	return 0;
}

bool watchpoint_awaits_command(const struct probe *probe)
{
	struct engine *engine = probe->owner->source.engine;

	return probe->plan->watch.path && engine_waiting_command(engine) &&
	       target_traces_command(engine_target(engine));
}

/* Where the file's code begins in the process; 0 if it has not mapped the file. */
static uint64_t find_anchor(const struct watch_plan *watch, pid_t pid)
{
	pid_t thread = proc_live_thread(pid, pid);
	struct mapping_record record;
	struct buffer maps = { 0 };
	char *rest = file_read(&maps, PROC_MAPS_LIMIT, "/proc/%d/maps", thread) ? NULL : maps.data;
	uint64_t anchor = 0;

	while (!anchor && mapping_record_next(&rest, &record)) {
		uint64_t distance = watch->anchor_offset - record.file_offset;

		if (!record.inode || !(record.protection & PROT_EXEC) || distance >= record.length)
			continue;

		char *path = target_mapping_path(thread, &record);

		if (is_same_file(path ?: record.path, watch->path))
			anchor = record.start + distance;
		free(path);
	}
	buffer_free(&maps);
	return anchor;
}

bool watchpoint_is_loaded(const struct probe *probe, pid_t pid)
{
	return find_anchor(&probe->plan->watch, pid);
}

/* One address serves all of the target, as it does a server and the workers that it has forked. */
static int find_target_anchor(const struct probe *probe, uint64_t *out, struct error *err)
{
	struct engine *engine = probe->owner->source.engine;
	const struct watch_plan *watch = &probe->plan->watch;
	struct id_list tids = { 0 }, pids = { 0 };
	struct proc_status status;
	int result = 0;

	if (target_is_system(engine_target(engine)))
		return error_usage(err,
				   "%s: a program's variable has another address in each process. "
				   "Give a command, or -p PID.",
				   probe->label);
	engine_list_target_threads(engine, &tids);
	vector_for_each(tid, &tids)
		if (!proc_read_status(*tid, &status))
			id_list_add(&pids, status.pid);
	vector_for_each(pid, &pids) {
		uint64_t anchor = find_anchor(watch, *pid);

		if (anchor && *out && anchor != *out)
			result = error_set(err,
					   "%s: the target's processes have %s at different "
					   "addresses. Watch one at a time, with -p PID.",
					   probe->label, watch->path);
		*out = anchor ?: *out;
	}
	vector_free(&tids);
	vector_free(&pids);
	if (!*out)
		return error_set(err,
				 "%s: the target has not loaded %s. Start that program itself, or "
				 "attach with -p once it runs.",
				 probe->label, watch->path);
	return result;
}

void watchpoint_step_back(const struct probe *probe, const struct perf_sample *sample,
			  struct user_stack *user)
{
	if (ABI_NATIVE != ABI_ARM64 && probe->plan->watch.access != HW_BREAKPOINT_X &&
	    (int64_t)sample->ip > 0)
		user->registers.value[register_roles(user->registers.abi)->ip]--;
}

static int explain_refusal(const struct probe *probe, uint64_t address, struct error *err)
{
	if (errno == ENOSPC)
		return error_set(err,
				 "%s: the processor's debug registers are all in use. It has about "
				 "%d, for a word each, and debuggers take them too.",
				 probe->label, WATCH_REGISTERS);
	if (errno == ENOENT || errno == EOPNOTSUPP)
		return error_set(err, "%s: this machine has no hardware watchpoints", probe->label);
	if (errno == EINVAL)
		return error_set(err,
				 "%s: the kernel does not let 0x%" PRIx64 " be watched in this way",
				 probe->label, address);
	return -1;
}

int watchpoint_open(struct event_reader *reader, struct perf_watch_options *options,
		    struct error *err)
{
	const struct probe *probe = reader->probe;
	struct perf_event_attr *attr = &options->attr;
	uint64_t anchor = 0;

	if (probe->plan->watch.path && find_target_anchor(probe, &anchor, err))
		return -1;
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->config = 0;
	attr->sample_type = (attr->sample_type & ~(uint64_t)PERF_SAMPLE_RAW) | PERF_SAMPLE_ADDR;
	attr->bp_type = probe->plan->watch.access;
	attr->bp_addr = anchor + reader->event->address;
	attr->bp_len = reader->event->length;
	/* In another program the address means something else. Linux 5.13 knows this flag. */
#ifdef PERF_ATTR_SIZE_VER7
	attr->remove_on_exec = anchor != 0;
	reader->watch = anchor ? perf_watch_open(probe->owner->perf, options, err) : NULL;
	if (anchor && !reader->watch && errno != EINVAL)
		return explain_refusal(probe, attr->bp_addr, err);
	attr->remove_on_exec = 0;
#endif
	if (!reader->watch)
		reader->watch = perf_watch_open(probe->owner->perf, options, err);
	return reader->watch ? 0 : explain_refusal(probe, attr->bp_addr, err);
}
