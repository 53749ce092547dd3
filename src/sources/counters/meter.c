#include "meter.h"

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

/* One counter on one place and CPU. */
struct tap {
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

struct gauge {
	VECTOR(struct tap) taps;
	struct id_list only_cpus; /* for a PMU outside the cores */
	struct reading settled[]; /* for each cell, from the taps that are closed */
};

static const struct counter dummy_counter = { .type = PERF_TYPE_SOFTWARE,
					      .config = { PERF_COUNT_SW_DUMMY },
					      .excluded = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR };

static void add_reading(struct reading *sum, const struct tap *tap)
{
	struct {
		uint64_t value, enabled_ns, running_ns;
	} own, clock = { 0 };

	/* The clock first, so that it cannot be ahead of a counter that ran all the time. */
	if (tap->clock_fd >= 0 && read(tap->clock_fd, &clock, sizeof(clock)) != sizeof(clock))
		return;
	if (read(tap->fd, &own, sizeof(own)) != sizeof(own))
		return;
	sum->value += own.value;
	sum->running_ns += own.running_ns;
	if (!tap->repeats_enabled_time)
		sum->enabled_ns +=
			tap->needs_clock ? MAX(own.running_ns, clock.running_ns) : own.enabled_ns;
}

static void close_tap(struct tap *tap)
{
	file_close(&tap->fd);
	file_close(&tap->clock_fd);
}

static void control_taps(struct gauge *gauge, unsigned long request)
{
	vector_for_each(tap, &gauge->taps) {
		ioctl(tap->fd, request, 0);
		if (tap->clock_fd >= 0)
			ioctl(tap->clock_fd, request, 0);
	}
}

static bool uses_pmu(const struct counter *counter)
{
	return counter->type != PERF_TYPE_SOFTWARE && counter->type != PERF_TYPE_TRACEPOINT;
}

static int open_event(const struct meter *meter, const struct counter *counter,
		      const struct core_pmu *core, const struct place *place, int cpu)
{
	struct perf_event_attr attr;

	counter_to_attr(counter, &attr);
	if (core && attr.type == PERF_TYPE_RAW)
		attr.type = core->type;
	else if (core)
		attr.config |= (uint64_t)core->type << PMU_TYPE_SHIFT;
	attr.disabled = 1;
	attr.enable_on_exec = meter->at_exec;
	attr.inherit = place->tid != ANY_THREAD;
	if (!place->path)
		return perf_event_open(&attr, place->tid, cpu, -1);

	int directory = open(place->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int fd = directory < 0 ? -1 : perf_event_open_cgroup(&attr, directory, cpu);
	int cause = directory < 0 && errno == ENOENT ? ESRCH : errno;

	file_close(&directory);
	errno = cause;
	return fd;
}

/* As perf does, counts the user's side alone if the kernel allows no more, and says so by name. */
static int open_or_narrow(const struct meter *meter, struct counter *counter,
			  const struct core_pmu *core, bool may_narrow, const struct place *place,
			  int cpu)
{
	int fd = open_event(meter, counter, core, place, cpu);
	struct counter narrowed = *counter;
	size_t length = strlen(counter->name);

	if (fd >= 0 || errno != EACCES || !may_narrow || counter->excluded ||
	    counter->type == PERF_TYPE_TRACEPOINT)
		return fd;
	narrowed.excluded = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;
	snprintf(narrowed.name + length, sizeof(narrowed.name) - length, ":u");
	fd = open_event(meter, &narrowed, core, place, cpu);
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
static int check_cgroup(const struct meter *meter, const struct place *place, int cpu,
			struct error *err)
{
	int fd = open_event(meter, &dummy_counter, NULL, place, cpu);
	bool refused = fd < 0 && errno == ENOENT && !access(place->path, F_OK);

	file_close(&fd);
	if (!refused)
		return 0;
	return error_set(
		err,
		"cannot count in %s: the perf_event controller is not active there. It is "
		"on cgroup v1, or no controller is on yet in the root's cgroup.subtree_control.",
		place->path);
}

/* Returns 0 or the errno. @core is NULL unless the event is for one kind of core. */
static int add_tap(struct meter *meter, size_t index, const struct place *place, int cpu,
		   const struct core_pmu *core, struct tap tap)
{
	struct counter *counter = &meter->sheet.counters.items[index];
	struct gauge *gauge = meter->gauges.items[index];

	tap.fd = open_or_narrow(meter, counter, core, !gauge->taps.count, place, cpu);

	int last_fd = tap.fd;

	if (tap.fd >= 0 && tap.needs_clock && uses_pmu(counter))
		last_fd = tap.clock_fd = open_event(meter, &dummy_counter, NULL, place, cpu);

	int cause = last_fd < 0 ? errno : 0;

	if (cause)
		close_tap(&tap);
	else
		vector_push(&gauge->taps, tap);
	return cause;
}

/* Whether the counter needs a descriptor for each kind of core. "PMU/EVENT/" names just one. */
static bool is_for_all_cores(const struct meter *meter, const struct counter *counter)
{
	return meter->cores.count && uses_pmu(counter) && !strchr(counter->name, '/');
}

/* Returns 0 if some kind of core has the event, else the errno. */
static int add_core_taps(struct meter *meter, size_t index, const struct place *place, int cpu,
			 struct tap tap)
{
	const struct gauge *gauge = meter->gauges.items[index];
	size_t before = gauge->taps.count;
	int cause = ENOENT;

	vector_for_each(core, &meter->cores) {
		if (cpu != ANY_CPU && !id_list_has(&core->cpus, cpu))
			continue;
		tap.repeats_enabled_time = gauge->taps.count > before;
		cause = add_tap(meter, index, place, cpu, core, tap);
		/* Before Linux 6.6, arm takes no PMU in the config, but picks it by the CPU. */
		bool by_cpu = cause == ENOENT;

		for (size_t i = 0; by_cpu && i < core->cpus.count; i++) {
			if (cpu != ANY_CPU && cpu != core->cpus.items[i])
				continue;
			tap.repeats_enabled_time = gauge->taps.count > before;
			cause = add_tap(meter, index, place, core->cpus.items[i], NULL, tap);
			by_cpu = !cause || cause == ENODEV;
		}
		if (cause && !means_unsupported(cause))
			return cause;
	}
	return gauge->taps.count > before ? 0 : cause;
}

static int open_cell(struct meter *meter, size_t index, const struct place *place, size_t cpu_index,
		     struct error *err)
{
	const struct counter *counter = &meter->sheet.counters.items[index];
	struct gauge *gauge = meter->gauges.items[index];
	int cpu = meter->sheet.cpus.items[cpu_index];
	struct tap tap = { .needs_clock = place->tid != ANY_THREAD && cpu != ANY_CPU,
			   .clock_fd = -1,
			   .cell = sheet_cell(&meter->sheet, cpu_index, place->thread),
			   .cgroup = place->cgroup };

	gauge->settled[tap.cell].supported = false;
	if (gauge->only_cpus.count && !id_list_has(&gauge->only_cpus, cpu))
		return 0;

	int cause = is_for_all_cores(meter, counter) ?
			    add_core_taps(meter, index, place, cpu, tap) :
			    add_tap(meter, index, place, cpu, NULL, tap);

	/* A thread or cgroup that has just gone is not counted. */
	gauge->settled[tap.cell].supported = !cause || (cause == ESRCH && !uses_pmu(counter));
	if (cause == ENOENT && place->path)
		return check_cgroup(meter, place, cpu, err);
	if (!cause || cause == ESRCH || means_unsupported(cause))
		return 0;
	return perf_explain_refusal(err, cause, counter->name);
}

static int open_place(struct meter *meter, size_t index, const struct place *place,
		      struct error *err)
{
	for (size_t cpu = 0; cpu < meter->sheet.cpus.count; cpu++)
		if (open_cell(meter, index, place, cpu, err))
			return -1;
	return 0;
}

void meter_remove(struct meter *meter, size_t index)
{
	struct gauge *gauge = meter->gauges.items[index];

	vector_for_each(tap, &gauge->taps)
		close_tap(tap);
	vector_free(&gauge->taps);
	vector_free(&gauge->only_cpus);
	free(gauge);
	vector_remove(&meter->gauges, index, 1);
	sheet_remove_counter(&meter->sheet, index);
}

static int open_counter(struct meter *meter, const struct counter *model, struct error *err)
{
	size_t index = meter->gauges.count, cells = sheet_cell_count(&meter->sheet);

	if (!sheet_add_counter(&meter->sheet, model))
		return error_set(err,
				 "cannot count %s: that passes the limit of %d counters, or of %zu "
				 "for counters times CPUs times threads. Count less.",
				 model->name, SHEET_MAX_COUNTERS, SHEET_MAX_READINGS);

	struct gauge *gauge = xcalloc(1, sizeof(*gauge) + cells * sizeof(*gauge->settled));

	vector_push(&meter->gauges, gauge);
	if (model->type >= PERF_TYPE_MAX)
		pmu_list_cpus(model->type, &gauge->only_cpus);
	/* Until its cgroup appears, nothing speaks against it. */
	for (size_t cell = 0; cell < cells; cell++)
		gauge->settled[cell].supported = true;
	vector_for_each(place, &meter->places) {
		if (open_place(meter, index, place, err)) {
			meter_remove(meter, index);
			return -1;
		}
	}
	return 0;
}

int meter_add(struct meter *meter, const struct counter *counter, struct error *err)
{
	struct count_sheet *sheet = &meter->sheet;
	size_t index = sheet->counters.count;

	if (open_counter(meter, counter, err))
		return -1;
	control_taps(meter->gauges.items[index], PERF_EVENT_IOC_ENABLE);
	sheet->counters.items[index].since_ns = monotonic_ns() - sheet->start_ns;
	return 0;
}

int meter_open(struct meter *meter, struct engine *engine, const struct counters_config *config,
	       struct error *err)
{
	meter->target = target_copy(engine_target(engine));
	meter->at_exec = engine_waiting_command(engine) && !target_is_system(&meter->target);
	pmu_list_cores(&meter->cores);
	meter->sheet.breakdown = config->breakdown;
	meter->sheet.interval_ms = config->interval_ms;

	int result = places_choose(engine, &meter->sheet, &meter->places, err);

	if (!result && places_are_cgroups(&meter->target, &meter->sheet))
		places_find_cgroups(&meter->target, &meter->places);
	for (size_t i = 0; !result && i < config->counters.count; i++)
		result = open_counter(meter, &config->counters.items[i], err);
	if (result) {
		meter_close(meter);
		return -1;
	}
	meter->sheet.start_ns = monotonic_ns();
	for (size_t i = 0; !meter->at_exec && i < meter->gauges.count; i++)
		control_taps(meter->gauges.items[i], PERF_EVENT_IOC_ENABLE);
	meter->at_exec = false;
	return 0;
}

void meter_close(struct meter *meter)
{
	while (meter->gauges.count)
		meter_remove(meter, meter->gauges.count - 1);
	vector_free(&meter->gauges);
	pmu_free_cores(&meter->cores);
	places_free(&meter->places);
	sheet_free(&meter->sheet);
	target_free(&meter->target);
	*meter = (struct meter){ 0 };
}

static bool has_cgroup(const struct place_list *places, uint64_t cgroup)
{
	vector_for_each(place, places)
		if (place->cgroup == cgroup)
			return true;
	return false;
}

static void settle_gone_cgroups(struct gauge *gauge, const struct place_list *present)
{
	size_t kept = 0;

	vector_for_each(tap, &gauge->taps) {
		if (has_cgroup(present, tap->cgroup)) {
			gauge->taps.items[kept++] = *tap;
		} else {
			add_reading(&gauge->settled[tap->cell], tap);
			close_tap(tap);
		}
	}
	gauge->taps.count = kept;
}

int meter_follow_cgroups(struct meter *meter, struct error *err)
{
	struct place_list present = { 0 };
	int result = 0;

	places_find_cgroups(&meter->target, &present);
	for (size_t i = 0; i < meter->gauges.count; i++) {
		settle_gone_cgroups(meter->gauges.items[i], &present);
		vector_for_each(place, &present) {
			if (result || has_cgroup(&meter->places, place->cgroup))
				continue;
			result = open_place(meter, i, place, err);
			control_taps(meter->gauges.items[i], PERF_EVENT_IOC_ENABLE);
		}
	}
	places_free(&meter->places);
	meter->places = present;
	return result;
}

/* Counts go to the thread's own row, or else to the first: its ancestor's is not known. */
static size_t row_of_thread(const struct meter *meter, pid_t tid)
{
	vector_for_each(place, &meter->places)
		if (place->tid == tid)
			return place->thread;
	return 0;
}

int meter_reopen_threads(struct meter *meter, const struct id_list *tids, struct error *err)
{
	for (size_t i = 0; i < meter->gauges.count; i++) {
		vector_for_each(tid, tids)
			if (open_place(meter, i,
				       &(struct place){ *tid, row_of_thread(meter, *tid) }, err))
				return -1;
		control_taps(meter->gauges.items[i], PERF_EVENT_IOC_ENABLE);
	}
	return 0;
}

void meter_read(struct meter *meter)
{
	struct count_sheet *sheet = &meter->sheet;

	sheet->elapsed_ns = monotonic_ns() - sheet->start_ns;
	for (size_t i = 0; i < meter->gauges.count; i++) {
		const struct gauge *gauge = meter->gauges.items[i];
		struct reading *now = sheet->counters.items[i].now;

		memcpy(now, gauge->settled, sheet_cell_count(sheet) * sizeof(*now));
		vector_for_each(tap, &gauge->taps) {
			add_reading(&now[tap->cell], tap);
			now[tap->cell].supported = true;
		}
	}
}

void meter_stop(struct meter *meter)
{
	vector_for_each(gauge, &meter->gauges)
		control_taps(*gauge, PERF_EVENT_IOC_DISABLE);
}
