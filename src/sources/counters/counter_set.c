#include "counter_set.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/kernel/perf.h>
#include <unistd.h>

#include "names.h"

/* The upper half of a hardware event's config can name its PMU. */
#define PMU_TYPE_SHIFT 32

/* The descriptor of one counter on one scope and CPU. */
struct perf_fd {
	int fd;
	/*
	 * A thread's counter on one CPU is "enabled" while the thread runs on any, which would pass
	 * for multiplexing. A software event, which never waits for the PMU, gives the true time.
	 */
	bool needs_clock;
	int clock_fd; /* -1 if the counter is such an event itself */
	/* Another kind of core's descriptor gives the cell its enabled time, which is the same. */
	bool repeats_enabled_time;
	size_t cell;
	uint64_t cgroup;
};

struct open_counter {
	VECTOR(struct perf_fd) fds;
	size_t latest_reopened;	  /* where the descriptors of the last reopening begin */
	struct id_list only_cpus; /* for a PMU outside the cores */
	struct reading closed[];  /* for each cell: the last readings of closed descriptors */
};

static const struct counter dummy_counter = { .type = PERF_TYPE_SOFTWARE,
					      .config = { PERF_COUNT_SW_DUMMY },
					      .excluded = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR };

static void add_reading(struct reading *sum, const struct perf_fd *entry)
{
	struct {
		uint64_t value, enabled_ns, running_ns;
	} own, clock = { 0 };

	/* Read the clock first: if it were ahead, the counter would seem multiplexed. */
	if (entry->clock_fd >= 0 && read(entry->clock_fd, &clock, sizeof(clock)) != sizeof(clock))
		return;
	if (read(entry->fd, &own, sizeof(own)) != sizeof(own))
		return;
	sum->value += own.value;
	sum->running_ns += own.running_ns;
	if (!entry->repeats_enabled_time)
		sum->enabled_ns +=
			entry->needs_clock ? MAX(own.running_ns, clock.running_ns) : own.enabled_ns;
}

static void close_fd(struct perf_fd *entry)
{
	file_close(&entry->fd);
	file_close(&entry->clock_fd);
}

static void control_fds(struct open_counter *opened, int request)
{
	vector_for_each(entry, &opened->fds) {
		ioctl(entry->fd, request, 0);
		if (entry->clock_fd >= 0)
			ioctl(entry->clock_fd, request, 0);
	}
}

static bool uses_pmu(const struct counter *counter)
{
	return counter->type != PERF_TYPE_SOFTWARE && counter->type != PERF_TYPE_TRACEPOINT;
}

static int open_event(const struct counter_set *set, const struct counter *counter,
		      const struct core_pmu *core, const struct count_scope *scope, int cpu)
{
	struct perf_event_attr attr;

	counter_to_attr(counter, &attr);
	if (core && attr.type == PERF_TYPE_RAW)
		attr.type = core->type;
	else if (core)
		attr.config |= (uint64_t)core->type << PMU_TYPE_SHIFT;
	attr.disabled = 1;
	attr.enable_on_exec = set->at_exec;
	attr.inherit = scope->tid != ANY_THREAD;
	if (!scope->path)
		return perf_event_open(&attr, scope->tid, cpu, -1);

	int directory = open(scope->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int fd = directory < 0 ? -1 : perf_event_open_cgroup(&attr, directory, cpu);
	int cause = directory < 0 && errno == ENOENT ? ESRCH : errno;

	file_close(&directory);
	errno = cause;
	return fd;
}

/* If counting the kernel is forbidden, counts user mode only and appends ":u", as perf does. */
static int open_or_narrow(const struct counter_set *set, struct counter *counter,
			  const struct core_pmu *core, bool may_narrow,
			  const struct count_scope *scope, int cpu)
{
	int fd = open_event(set, counter, core, scope, cpu);
	struct counter narrowed = *counter;
	size_t length = strlen(counter->name);

	if (fd >= 0 || errno != EACCES || !may_narrow || counter->excluded ||
	    counter->type == PERF_TYPE_TRACEPOINT)
		return fd;
	narrowed.excluded = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;
	snprintf(narrowed.name + length, sizeof(narrowed.name) - length, ":u");
	fd = open_event(set, &narrowed, core, scope, cpu);
	if (fd >= 0 || errno != EACCES)
		*counter = narrowed;
	return fd;
}

static bool means_unsupported(int cause)
{
	return cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV || cause == ENXIO ||
	       cause == EINVAL;
}

/* The kernel gives ENOENT for an unknown event, and also for a cgroup that it cannot count. */
static int check_cgroup(const struct counter_set *set, const struct count_scope *scope, int cpu,
			struct error *err)
{
	int fd = open_event(set, &dummy_counter, NULL, scope, cpu);
	bool refused = fd < 0 && errno == ENOENT && !access(scope->path, F_OK);

	file_close(&fd);
	if (!refused)
		return 0;
	return error_set(
		err,
		"cannot count in %s: the perf_event controller is not active there. It is "
		"on cgroup v1, or no controller is on yet in the root's cgroup.subtree_control.",
		scope->path);
}

/* Returns 0 or the errno. @core is NULL unless the event is for one kind of core. */
static int add_fd(struct counter_set *set, size_t index, const struct count_scope *scope, int cpu,
		  const struct core_pmu *core, struct perf_fd entry)
{
	struct counter *counter = &set->grid.counters.items[index];
	struct open_counter *opened = set->opened.items[index];

	entry.fd = open_or_narrow(set, counter, core, !opened->fds.count, scope, cpu);

	int last_fd = entry.fd;

	if (entry.fd >= 0 && entry.needs_clock && uses_pmu(counter))
		last_fd = entry.clock_fd = open_event(set, &dummy_counter, NULL, scope, cpu);

	int cause = last_fd < 0 ? errno : 0;

	if (cause)
		close_fd(&entry);
	else
		vector_push(&opened->fds, entry);
	return cause;
}

/* Whether the counter needs a descriptor for each kind of core. "PMU/EVENT/" names just one. */
static bool is_for_all_cores(const struct counter_set *set, const struct counter *counter)
{
	return set->cores.count && uses_pmu(counter) && !strchr(counter->name, '/');
}

/* Returns 0 if some kind of core has the event, else the errno. */
static int add_core_fds(struct counter_set *set, size_t index, const struct count_scope *scope,
			int cpu, struct perf_fd entry)
{
	const struct open_counter *opened = set->opened.items[index];
	size_t before = opened->fds.count;
	int cause = ENOENT;

	vector_for_each(core, &set->cores) {
		if (cpu != ANY_CPU && !id_list_has(&core->cpus, cpu))
			continue;
		entry.repeats_enabled_time = opened->fds.count > before;
		cause = add_fd(set, index, scope, cpu, core, entry);
		/* Before Linux 6.6, arm takes no PMU in the config, but picks it by the CPU. */
		bool by_cpu = cause == ENOENT;

		for (size_t i = 0; by_cpu && i < core->cpus.count; i++) {
			if (cpu != ANY_CPU && cpu != core->cpus.items[i])
				continue;
			entry.repeats_enabled_time = opened->fds.count > before;
			cause = add_fd(set, index, scope, core->cpus.items[i], NULL, entry);
			by_cpu = !cause || cause == ENODEV;
		}
		if (cause && !means_unsupported(cause))
			return cause;
	}
	return opened->fds.count > before ? 0 : cause;
}

static int open_cell(struct counter_set *set, size_t index, const struct count_scope *scope,
		     size_t cpu_index, struct error *err)
{
	const struct counter *counter = &set->grid.counters.items[index];
	struct open_counter *opened = set->opened.items[index];
	int cpu = set->grid.cpus.items[cpu_index];
	struct perf_fd entry = { .needs_clock = scope->tid != ANY_THREAD && cpu != ANY_CPU,
				 .clock_fd = -1,
				 .cell = grid_cell(&set->grid, cpu_index, scope->thread),
				 .cgroup = scope->cgroup };

	opened->closed[entry.cell].supported = false;
	if (opened->only_cpus.count && !id_list_has(&opened->only_cpus, cpu))
		return 0;

	int cause = is_for_all_cores(set, counter) ? add_core_fds(set, index, scope, cpu, entry) :
						     add_fd(set, index, scope, cpu, NULL, entry);

	/* A thread or cgroup that has just gone is not counted. */
	opened->closed[entry.cell].supported = !cause || (cause == ESRCH && !uses_pmu(counter));
	if (cause == ENOENT && scope->path)
		return check_cgroup(set, scope, cpu, err);
	if (!cause || cause == ESRCH || means_unsupported(cause))
		return 0;
	return perf_explain_refusal(err, cause, counter->name);
}

static int open_scope(struct counter_set *set, size_t index, const struct count_scope *scope,
		      struct error *err)
{
	for (size_t cpu = 0; cpu < set->grid.cpus.count; cpu++)
		if (open_cell(set, index, scope, cpu, err))
			return -1;
	return 0;
}

void counter_set_remove(struct counter_set *set, size_t index)
{
	struct open_counter *opened = set->opened.items[index];

	vector_for_each(entry, &opened->fds)
		close_fd(entry);
	vector_free(&opened->fds);
	vector_free(&opened->only_cpus);
	free(opened);
	vector_remove(&set->opened, index, 1);
	grid_remove_counter(&set->grid, index);
}

static int add_counter(struct counter_set *set, const struct counter *model, struct error *err)
{
	size_t index = set->opened.count, cells = grid_cell_count(&set->grid);

	if (!grid_add_counter(&set->grid, model))
		return error_set(err,
				 "cannot count %s: that passes the limit of %d counters, or of %zu "
				 "for counters times CPUs times threads. Count less.",
				 model->name, GRID_MAX_COUNTERS, GRID_MAX_READINGS);

	struct open_counter *opened = xcalloc(1, sizeof(*opened) + cells * sizeof(*opened->closed));

	vector_push(&set->opened, opened);
	if (model->type >= PERF_TYPE_MAX)
		pmu_list_cpus(model->type, &opened->only_cpus);
	/* A counter is taken as supported until opening it fails, which needs its cgroup. */
	for (size_t cell = 0; cell < cells; cell++)
		opened->closed[cell].supported = true;
	vector_for_each(scope, &set->scopes) {
		if (open_scope(set, index, scope, err)) {
			counter_set_remove(set, index);
			return -1;
		}
	}
	return 0;
}

int counter_set_add(struct counter_set *set, const struct counter *counter, struct error *err)
{
	struct count_grid *grid = &set->grid;
	size_t index = grid->counters.count;

	if (add_counter(set, counter, err))
		return -1;
	control_fds(set->opened.items[index], PERF_EVENT_IOC_ENABLE);
	grid->counters.items[index].since_ns = monotonic_ns() - grid->start_ns;
	return 0;
}

int counter_set_open(struct counter_set *set, struct engine *engine,
		     const struct counters_config *config, struct error *err)
{
	set->target = target_copy(engine_target(engine));
	set->at_exec = engine_waiting_command(engine) && !target_is_system(&set->target);
	pmu_list_cores(&set->cores);
	set->grid.breakdown = config->breakdown;
	set->grid.interval_ms = config->interval_ms;

	int result = scopes_choose(engine, &set->grid, &set->scopes, err);

	if (!result && scopes_are_cgroups(&set->target, &set->grid))
		scopes_find_cgroups(&set->target, &set->scopes);
	for (size_t i = 0; !result && i < config->counters.count; i++)
		result = add_counter(set, &config->counters.items[i], err);
	if (result) {
		counter_set_close(set);
		return -1;
	}
	set->grid.start_ns = monotonic_ns();
	for (size_t i = 0; !set->at_exec && i < set->opened.count; i++)
		control_fds(set->opened.items[i], PERF_EVENT_IOC_ENABLE);
	set->at_exec = false;
	return 0;
}

void counter_set_close(struct counter_set *set)
{
	while (set->opened.count)
		counter_set_remove(set, set->opened.count - 1);
	vector_free(&set->opened);
	pmu_free_cores(&set->cores);
	scopes_free(&set->scopes);
	grid_free(&set->grid);
	target_free(&set->target);
	*set = (struct counter_set){ 0 };
}

static bool has_cgroup(const struct count_scope_list *scopes, uint64_t cgroup)
{
	vector_for_each(scope, scopes)
		if (scope->cgroup == cgroup)
			return true;
	return false;
}

static void close_gone_cgroups(struct open_counter *opened, const struct count_scope_list *present)
{
	size_t kept = 0;

	vector_for_each(entry, &opened->fds) {
		if (has_cgroup(present, entry->cgroup)) {
			opened->fds.items[kept++] = *entry;
		} else {
			add_reading(&opened->closed[entry->cell], entry);
			close_fd(entry);
		}
	}
	opened->fds.count = kept;
}

int counter_set_follow_cgroups(struct counter_set *set, struct error *err)
{
	struct count_scope_list present = { 0 };
	int result = 0;

	scopes_find_cgroups(&set->target, &present);
	for (size_t i = 0; i < set->opened.count; i++) {
		close_gone_cgroups(set->opened.items[i], &present);
		vector_for_each(scope, &present) {
			if (result || has_cgroup(&set->scopes, scope->cgroup))
				continue;
			result = open_scope(set, i, scope, err);
			control_fds(set->opened.items[i], PERF_EVENT_IOC_ENABLE);
		}
	}
	scopes_free(&set->scopes);
	set->scopes = present;
	return result;
}

/* Counts go to the thread's own row, or else to the first: its ancestor's is not known. */
static size_t row_of_thread(const struct counter_set *set, pid_t tid)
{
	vector_for_each(scope, &set->scopes)
		if (scope->tid == tid)
			return scope->thread;
	return 0;
}

int counter_set_reopen_threads(struct counter_set *set, const struct id_list *tids,
			       struct error *err)
{
	int result = 0;

	for (size_t i = 0; i < set->opened.count; i++) {
		struct open_counter *opened = set->opened.items[i];

		opened->latest_reopened = opened->fds.count;
		for (size_t at = 0; !result && at < tids->count; at++) {
			struct count_scope scope = { tids->items[at],
						     row_of_thread(set, tids->items[at]) };

			result = open_scope(set, i, &scope, err);
		}
		control_fds(opened, PERF_EVENT_IOC_ENABLE);
	}
	return result;
}

void counter_set_take_back_threads(struct counter_set *set)
{
	vector_for_each(each, &set->opened) {
		for (struct open_counter *opened = *each;
		     opened->fds.count > opened->latest_reopened;) {
			struct perf_fd *entry = &opened->fds.items[--opened->fds.count];

			add_reading(&opened->closed[entry->cell], entry);
			close_fd(entry);
		}
	}
}

void counter_set_read(struct counter_set *set)
{
	struct count_grid *grid = &set->grid;

	grid->elapsed_ns = monotonic_ns() - grid->start_ns;
	for (size_t i = 0; i < set->opened.count; i++) {
		const struct open_counter *opened = set->opened.items[i];
		struct reading *now = grid->counters.items[i].now;

		memcpy(now, opened->closed, grid_cell_count(grid) * sizeof(*now));
		vector_for_each(entry, &opened->fds) {
			add_reading(&now[entry->cell], entry);
			now[entry->cell].supported = true;
		}
	}
}

void counter_set_stop(struct counter_set *set)
{
	vector_for_each(opened, &set->opened)
		control_fds(*opened, PERF_EVENT_IOC_DISABLE);
}
