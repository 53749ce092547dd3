#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "perf_channel_private.h"

/* A target that keeps making threads never gives two equal listings. */
#define MAX_LISTINGS 6
#define MAX_CHOICES 65536

struct reading {
	uint64_t count, lost;
};

struct fd_change {
	struct perf_watch *watch;
	struct watch_fd entry;
};

/* Capture reads the lists that these four change. */

static void add_fd(void *context)
{
	struct fd_change *added = context;

	vector_push(&added->watch->fds, added->entry);
	map_put(&added->watch->channel->watches_by_id, added->entry.id, added->watch);
}

static void remove_fd(void *context)
{
	const struct fd_change *removed = context;
	struct perf_watch *watch = removed->watch;
	struct reading last = { 0 };

	if (read(removed->entry.fd, &last, sizeof(last)) > 0)
		watch->channel->rings[removed->entry.cpu].lost_by_closed_watches += last.lost;
	map_remove(&watch->channel->watches_by_id, removed->entry.id);
	for (size_t i = watch->fds.count; i-- > watch->first_reopened;)
		if (watch->fds.items[i].fd == removed->entry.fd)
			vector_remove(&watch->fds, i, 1);
}

static void add_watch(void *context)
{
	struct perf_watch *watch = context;

	vector_push(&watch->channel->watches, watch);
}

static void remove_watch(void *context)
{
	struct perf_watch *watch = context;
	struct perf_channel *channel = watch->channel;

	for (int cpu = 0; cpu < channel->ring_count; cpu++)
		channel->rings[cpu].lost_by_closed_watches += perf_watch_lost(watch, cpu);
	for (size_t i = channel->watches.count; i-- > 0;)
		if (channel->watches.items[i] == watch)
			vector_remove(&channel->watches, i, 1);
	vector_for_each(entry, &watch->fds)
		map_remove(&channel->watches_by_id, entry->id);
}

static int open_fd(struct perf_watch *watch, pid_t tid, int cpu)
{
	struct perf_event_attr attr = watch->attr;

	attr.enable_on_exec = watch->opens_at_exec;

	int fd = perf_event_open(&attr, tid, cpu, -1);

	/* Kernels before 6.12 refuse this pair; see prevent_context_swaps(). */
	if (fd < 0 && errno == EINVAL && attr.inherit && attr.sample_type & PERF_SAMPLE_READ) {
		watch->attr.inherit = attr.inherit = 0;
		fd = perf_event_open(&attr, tid, cpu, -1);
	}
	/* Kernels before 6.0 do not count an event's losses. */
	if (fd < 0 && errno == EINVAL && !watch->fds.count && watch->attr.read_format) {
		watch->attr.read_format = attr.read_format = 0;
		fd = perf_event_open(&attr, tid, cpu, -1);
	}
	return fd;
}

static int connect_fd(struct perf_watch *watch, struct watch_fd *entry, struct error *err)
{
	struct perf_channel *channel = watch->channel;

	if (watch->filter && ioctl(entry->fd, PERF_EVENT_IOC_SET_FILTER, watch->filter))
		return error_usage(err, "cannot watch %s: the kernel refuses the filter '%s' (%s).",
				   watch->what, watch->filter, errno_text(errno));
	if (ioctl(entry->fd, PERF_EVENT_IOC_SET_OUTPUT, channel->rings[entry->cpu].stream.fd) ||
	    ioctl(entry->fd, PERF_EVENT_IOC_ID, &entry->id) ||
	    (watch->bpf_program > 0 &&
	     ioctl(entry->fd, PERF_EVENT_IOC_SET_BPF, watch->bpf_program)))
		return perf_explain_refusal(err, errno, watch->what);
	capture_call(channel->engine, add_fd, &(struct fd_change){ watch, *entry });
	if (!watch->opens_at_exec)
		ioctl(entry->fd, PERF_EVENT_IOC_ENABLE, 0);
	return 0;
}

/* @tid is -1 for every task. A thread or CPU that has just gone is no failure. */
static int open_task(struct perf_watch *watch, pid_t tid, struct error *err)
{
	for (int cpu = 0; cpu < watch->channel->ring_count; cpu++) {
		if (!watch->channel->rings[cpu].ring)
			continue;

		struct watch_fd entry = { .fd = open_fd(watch, tid, cpu), .cpu = cpu };

		if (entry.fd < 0 && (errno == ESRCH || (errno == ENODEV && watch->fds.count)))
			continue;
		if (entry.fd < 0)
			return perf_explain_refusal(err, errno, watch->what);
		if (connect_fd(watch, &entry, err)) {
			int cause = errno;

			close(entry.fd);
			errno = cause;
			return -1;
		}
	}
	return 0;
}

static void list_threads(struct engine *engine, enum perf_scope scope, struct id_list *tids)
{
	struct proc_status status;

	tids->count = 0;
	engine_list_target_threads(engine, tids);
	if (scope == PERF_SCOPE_PROCESSES)
		vector_for_each(tid, &engine_target(engine)->tids)
			if (!proc_read_status(*tid, &status))
				machine_list_ids(tids, "/proc/%d/task", status.pid);
}

/* Inheritance covers only threads that are born later, so list again until none is new. */
static int open_threads(struct perf_watch *watch, enum perf_scope scope, struct error *err)
{
	struct id_list tids = { 0 };
	struct map opened = { 0 };
	int result = 0;

	for (size_t listing = 0, before = SIZE_MAX;
	     !result && listing < MAX_LISTINGS && before != opened.count; listing++) {
		before = opened.count;
		list_threads(watch->channel->engine, scope, &tids);
		for (size_t i = 0; !result && i < tids.count; i++) {
			if (map_put(&opened, tids.items[i], watch))
				continue;
			capture_set(watch->channel->engine, watch->may_duplicate, listing > 0);
			result = open_task(watch, tids.items[i], err);
		}
	}
	vector_free(&tids);
	map_free(&opened, NULL);
	return result;
}

static void close_reopened_fd(struct perf_watch *watch, size_t index)
{
	struct fd_change closed = { watch, watch->fds.items[index] };

	capture_flush(watch->channel->engine);
	capture_call(watch->channel->engine, remove_fd, &closed);
	close(closed.entry.fd);
}

/* Closes the descriptors from reopen_watches() whose threads and offspring have all ended. */
static void close_ended_fds(struct perf_watch *watch)
{
	for (size_t i = watch->fds.count; i-- > watch->first_reopened;)
		if (poll(&(struct pollfd){ .fd = watch->fds.items[i].fd }, 1, 0) > 0)
			close_reopened_fd(watch, i);
}

static void forget_choices(void *context)
{
	map_free(&((struct perf_watch *)context)->chosen_fds, NULL);
}

static void take_back_watches(struct task_events *events)
{
	struct perf_channel *channel = container_of(events, struct perf_channel, task_events);

	vector_for_each(each, &channel->watches) {
		for (size_t i = (*each)->fds.count; i-- > (*each)->latest_reopened;)
			close_reopened_fd(*each, i);
		capture_call(channel->engine, forget_choices, *each);
	}
}

static int reopen_watches(struct task_events *events, const struct id_list *tids, struct error *err)
{
	struct perf_channel *channel = container_of(events, struct perf_channel, task_events);

	vector_for_each(watch, &channel->watches) {
		close_ended_fds(*watch);
		(*watch)->latest_reopened = (*watch)->fds.count;
	}
	vector_for_each(each, &channel->watches) {
		struct perf_watch *watch = *each;

		if (!watch->attr.inherit)
			continue;
		watch->opens_at_exec = false;
		capture_set(channel->engine, watch->may_duplicate, true);
		vector_for_each(tid, tids)
			if (open_task(watch, *tid, err))
				return -1;
	}
	return 0;
}

/* Where perf would name the wrong cgroups, the process model reads them from /proc. */
static void ask_for_cgroups(struct perf_channel *channel, struct perf_event_attr *attr)
{
	const char *obstacle = cgroup_perf_obstacle();

	if (!obstacle) {
		attr->sample_type |= PERF_SAMPLE_CGROUP;
		return;
	}
	attr->cgroup = 0;
	if (channel->options.source && !channel->told_of_cgroups)
		engine_notice(channel->engine,
			      "%s, so cgroups are read from /proc: a process that enters the "
			      "target's cgroup and ends within a second may be missed",
			      obstacle);
	channel->told_of_cgroups = true;
}

static struct perf_watch *open_watch(struct perf_channel *channel,
				     const struct perf_watch_options *options,
				     uint64_t more_sample_type, struct error *err)
{
	const struct target *target = engine_target(channel->engine);
	bool every_task = options->scope == PERF_SCOPE_CPUS || target_is_system(target);
	struct perf_watch *watch = xnew(struct perf_watch);
	struct perf_event_attr *attr = &watch->attr;

	watch->channel = channel;
	watch->program_holder = -1;
	watch->tag = options->tag;
	watch->is_uprobe = options->is_uprobe;
	watch->filter = options->filter ? xstrdup(options->filter) : NULL;
	watch->what = xstrdup(options->what);
	watch->bpf_program = options->bpf_program;
	*attr = options->attr;
	attr->sample_type =
		PERF_SAMPLE_COMMON | more_sample_type | (attr->sample_type & PERF_SAMPLE_SUPPORTED);
	if (target_narrows_cgroup(target) && options->scope != PERF_SCOPE_CPUS)
		ask_for_cgroups(channel, attr);
	/* Otherwise a tracepoint that carries a count is repeated that often, until throttled. */
	if (attr->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	attr->sample_period = MAX(attr->sample_period, 1);
	attr->sample_id_all = 1;
	attr->read_format = PERF_FORMAT_LOST;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->disabled = 1;
	attr->inherit = !every_task;
	watch->opens_at_exec = !every_task && engine_waiting_command(channel->engine);

	capture_call(channel->engine, add_watch, watch);
	if (every_task ? open_task(watch, -1, err) : open_threads(watch, options->scope, err)) {
		int cause = errno;

		perf_watch_close(watch);
		errno = cause;
		return NULL;
	}
	watch->first_reopened = watch->fds.count;
	if (!every_task && !channel->task_events.reopen) {
		channel->task_events = (struct task_events){ channel->options.source,
							     reopen_watches, take_back_watches };
		task_events_register(channel->engine, &channel->task_events);
	}
	return watch;
}

/*
 * See uprobe_anchors.c for the harm. An inherited event with PERF_SAMPLE_READ stops all swaps.
 * Where that is refused, one that is not inherited stops those with the attached threads.
 */
static int prevent_context_swaps(struct perf_channel *channel, const char *what, struct error *err)
{
	struct perf_watch_options dummy = {
		.attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY },
		.what = what,
	};

	if (channel->swap_guard || target_is_system(engine_target(channel->engine)))
		return 0;
	channel->swap_guard = open_watch(channel, &dummy, PERF_SAMPLE_READ, err);
	return channel->swap_guard ? 0 : -1;
}

struct perf_watch *perf_watch_open(struct perf_channel *channel,
				   const struct perf_watch_options *options, struct error *err)
{
	if (options->is_uprobe && prevent_context_swaps(channel, options->what, err))
		return NULL;
	return open_watch(channel, options, 0, err);
}

void perf_watch_close(struct perf_watch *watch)
{
	if (!watch)
		return;

	struct perf_channel *channel = watch->channel;

	perf_watch_set_enabled(watch, false);
	capture_flush(channel->engine);
	capture_call(channel->engine, remove_watch, watch);
	vector_for_each(entry, &watch->fds)
		close(entry->fd);
	file_close(&watch->program_holder);
	vector_for_each(anchor, &watch->anchors)
		file_close(&anchor->fd);
	vector_free(&watch->anchors);
	vector_free(&watch->fds);
	map_free(&watch->chosen_fds, NULL);
	free(watch->filter);
	free(watch->what);
	free(watch);
}

void perf_watch_set_enabled(struct perf_watch *watch, bool enabled)
{
	vector_for_each(entry, &watch->fds)
		ioctl(entry->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/*
 * Newer kernels hand the program down with an inherited event, and detach it for all when the first
 * heir ends. So it gets an event of its own, which is neither inherited nor enabled.
 */
bool perf_watch_run_program(struct perf_watch *watch, int program)
{
	struct perf_event_attr attr = watch->attr;
	struct id_list tids = { 0 };

	if (!attr.inherit)
		return watch->fds.count &&
		       !ioctl(watch->fds.items[0].fd, PERF_EVENT_IOC_SET_BPF, program);
	attr.inherit = 0;
	engine_list_target_threads(watch->channel->engine, &tids);
	for (size_t i = 0; watch->program_holder < 0 && i < tids.count; i++)
		watch->program_holder = perf_event_open(&attr, tids.items[i], -1, -1);
	vector_free(&tids);
	return !ioctl(watch->program_holder, PERF_EVENT_IOC_SET_BPF, program);
}

/* Sums over one CPU, or over all if @cpu is -1. */
static struct reading read_fds(const struct perf_watch *watch, int cpu)
{
	struct reading sum = { 0 };

	vector_for_each(entry, &watch->fds) {
		struct reading one = { 0 };

		if ((cpu >= 0 && entry->cpu != cpu) || read(entry->fd, &one, sizeof(one)) < 0)
			continue;
		sum.count += one.count;
		sum.lost += one.lost;
	}
	return sum;
}

uint64_t perf_watch_lost(const struct perf_watch *watch, int cpu)
{
	return read_fds(watch, cpu).lost;
}

int perf_watch_fd(const struct perf_watch *watch, int cpu)
{
	vector_for_each(entry, &watch->fds)
		if (entry->cpu == cpu)
			return entry->fd;
	return -1;
}

bool perf_watch_is_duplicate(struct perf_watch *watch, const struct perf_sample *sample)
{
	struct thread *thread =
		threads_find(watch->channel->engine->threads, sample->pid, sample->tid);
	uint64_t key = thread_serial(thread) * (MAX_CPU_NUMBER + 1) + sample->cpu;
	void *id = (void *)(uintptr_t)(sample->id + 1), *chosen = map_get(&watch->chosen_fds, key);

	if (chosen)
		return chosen != id;
	if (watch->chosen_fds.count == MAX_CHOICES)
		map_free(&watch->chosen_fds, NULL);
	map_put(&watch->chosen_fds, key, id);
	return false;
}

void perf_attr_want_callchains(struct engine *engine, struct perf_event_attr *attr,
			       uint32_t stack_bytes)
{
	if (!engine_options(engine)->max_stack)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_user = 1;
	attr->sample_regs_user = PERF_REGISTER_MASK;
	attr->sample_stack_user = stack_bytes;
}

struct thread *perf_sample_thread(struct engine *engine, const struct perf_sample *sample)
{
	struct thread *thread = threads_find(engine_threads(engine), sample->pid, sample->tid);

	if (sample->cgroup)
		thread_set_cgroup(thread, sample->cgroup);
	return thread;
}
