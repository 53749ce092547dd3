/* Loads, attaches and removes the BPF program. */
#include "backend.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/sysinfo.h>
#include <ttop/base/text.h>
#include <ttop/kernel/btf.h>

/* Every thread that runs needs a clock, traced or not. */
#define SPARE_CLOCKS 12288
#define WAITS_PER_CPU_SECOND 2500
#define MOST_WAITS_PER_SECOND 20000
#define MOST_DOUBLINGS 10

static uint8_t descriptor_place(const struct syscall *call)
{
	if (starts_with(call->name, "poll") || starts_with(call->name, "ppoll"))
		return DESCRIPTORS_IN_POLLFDS;
	/* i386's first select() has its arguments in memory. */
	if (strstr(call->name, "select") && !(call->compat && !strcmp(call->name, "select")))
		return DESCRIPTORS_IN_FD_SETS;
	if (starts_with(call->name, "epoll_") && strstr(call->name, "wait"))
		return DESCRIPTORS_IN_EPOLL;
	if (call->descriptor == NO_ARGUMENT ||
	    call->arguments[call->descriptor].type->capture != CAPTURE_FD)
		return DESCRIPTORS_NONE;
	return (uint8_t)(call->descriptor + 1);
}

static void set_rules(struct time_rules *rules, const struct time_source *time)
{
	rules->shortest_ns = time->config.shortest_ns;
	rules->quantum_ns = time_quantum_ns(time);
	rules->period_ns = time_period_ns(time);
	for (int compat = 0; compat < 2; compat++)
		for (int number = 0; number < PLANNED_NUMBERS - 1; number++)
			if (time->catalog.planned[compat][number])
				rules->descriptor_places[compat][number] =
					descriptor_place(time->catalog.planned[compat][number]);
}

static void choose_programs(struct time_bpf *skeleton, const struct time_config *config,
			    const struct kernel_types *kernel)
{
	bool waits = !config->on_cpu_only;
	bool has_tracepoint =
		waits && kernel && kernel_types_has_typedef(kernel, "btf_trace_sched_exit_tp");

	skeleton->rodata->want_waits = waits;
	skeleton->rodata->want_samples = !config->waits_only;
	bpf_program__set_autoload(skeleton->progs.leaves_cpu, waits);
	bpf_program__set_autoload(skeleton->progs.is_woken, waits);
	bpf_program__set_autoload(skeleton->progs.packet_is_queued, waits);
	bpf_program__set_autoload(skeleton->progs.packets_are_delivered, waits);
	bpf_program__set_autoload(skeleton->progs.resumes, has_tracepoint);
	bpf_program__set_autoload(skeleton->progs.resumes_probed, waits && !has_tracepoint);
	bpf_program__set_autoload(skeleton->progs.task_is_freed, !waits);
	bpf_program__set_autoload(skeleton->progs.is_sampled, !config->waits_only);
}

static int load(struct time_bpf_backend *bpf, struct error *err)
{
	struct engine *engine = bpf->time->source.engine;
	struct bpf_loader loader;
	struct time_bpf *skeleton = time_bpf__open_opts(bpf_loader_begin(&loader));
	struct sysinfo machine = { 0 };

	bpf->skeleton = skeleton;
	if (!skeleton)
		return bpf_loader_finish(&loader, NULL, err);
	skeleton->rodata->want_stacks = engine_options(engine)->max_stack;
	set_rules(&skeleton->bss->rules, bpf->time);
	sysinfo(&machine);
	bpf_map__set_max_entries(skeleton->maps.clocks, 2 * machine.procs + SPARE_CLOCKS);
	if (!bpf->time->config.on_cpu_only)
		bpf_map__set_max_entries(skeleton->maps.traced_tasks,
					 bpf_map__max_entries(skeleton->maps.clocks));
	bpf->target = BPF_TARGET_OF(engine, skeleton);
	bpf_target_configure(&bpf->target);

	/* The loader shares this copy. */
	struct kernel_types *kernel = kernel_types_load(err);

	choose_programs(skeleton, &bpf->time->config, kernel);

	int result = bpf_loader_finish(&loader, skeleton->skeleton, err);

	kernel_types_free(kernel);
	return result;
}

static int attach(struct time_bpf *skeleton, struct error *err)
{
	/* The compiler may have made a clone of the function. */
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch" };
	struct bpf_link **link = &skeleton->links.resumes_probed;

	if (time_bpf__attach(skeleton))
		return bpf_explain_refusal(err, "attach", errno);
	if (!bpf_program__autoload(skeleton->progs.resumes_probed))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(names) && !*link; i++)
		*link = bpf_program__attach_kprobe(skeleton->progs.resumes_probed, false, names[i]);
	return *link ? 0 : error_set(err, "timing waits with BPF needs kprobes or Linux 6.16.");
}

static int open_rings(struct time_bpf_backend *bpf, struct error *err)
{
	struct time_source *time = bpf->time;
	const struct perf_channel_options channel = { .context = bpf,
						      .on_sample = time_bpf_read_record,
						      .source = &time->source };
	/* A clock for each task would have its timer set at every switch, which is costly. */
	struct perf_watch_options sampling = { .attr = { .type = PERF_TYPE_SOFTWARE,
							 .config = PERF_COUNT_SW_CPU_CLOCK,
							 .sample_period = time_period_ns(time),
							 .exclude_idle = 1 },
					       .scope = PERF_SCOPE_CPUS,
					       .what = "the CPU clock" };

	bpf->channel = perf_channel_open(time->source.engine, &channel, err);
	if (!bpf->channel || !bpf_rings_open(bpf->channel, bpf->skeleton->maps.rings,
					     (struct perf_watch_options){ .what = "waits" }, err))
		return -1;
	if (time->config.waits_only)
		return 0;
	sampling.bpf_program = bpf_program__fd(bpf->skeleton->progs.is_sampled);
	bpf->sampling = perf_watch_open(bpf->channel, &sampling, err);
	return bpf->sampling ? 0 : -1;
}

static int start(struct time_bpf_backend *bpf, bool *unavailable, struct error *err)
{
	*unavailable = load(bpf, err);
	if (*unavailable || open_rings(bpf, err) || bpf_target_add_tasks(&bpf->target, err))
		return -1;
	*unavailable = attach(bpf->skeleton, err);
	if (*unavailable || bpf_target_add_tasks(&bpf->target, err))
		return -1;
	/* Only now, so that no switch is seen by half of the programs. */
	bpf->skeleton->bss->rules.start_ns = bpf->sent_ns = bpf->time->start_ns = monotonic_ns();
	return 0;
}

static void report_losses(void *context)
{
	struct time_bpf_backend *bpf = context;
	const volatile struct time_rules *rules = &bpf->skeleton->bss->rules;
	uint64_t untracked = rules->untracked, missed = rules->missed;
	uint64_t now_ns = bpf->stop_ns ?: monotonic_ns();

	if (untracked != bpf->untracked)
		source_emit_gap(&bpf->time->source, now_ns,
				"too many new threads to time them all: start ttop again");
	source_emit_lost(&bpf->time->source, now_ns, -1, missed - bpf->missed,
			 "the kernel skipped a BPF program; try --engine perf");
	bpf->untracked = untracked;
	bpf->missed = missed;
}

/* Sums longer waits while they come too fast, which bounds the cost and loses no time. */
static void limit_rate(struct time_bpf_backend *bpf)
{
	volatile struct time_rules *rules = &bpf->skeleton->bss->rules;
	uint64_t now_ns = monotonic_ns(), sent = rules->sent;
	uint64_t rate = (sent - bpf->sent) * NS_PER_S / MAX(now_ns - bpf->sent_ns, NS_PER_MS);
	uint64_t limit = MIN(WAITS_PER_CPU_SECOND * get_nprocs(), MOST_WAITS_PER_SECOND);
	uint32_t doublings = rules->doublings;

	if (doublings && rate < limit / 4)
		doublings--;
	for (; rate > limit && doublings < MOST_DOUBLINGS; rate /= 2)
		doublings++;
	if (doublings && !bpf->told_of_rate)
		engine_notice(bpf->time->source.engine,
			      "while more than %" PRIu64
			      " waits end in a second, longer ones are summed too",
			      limit);
	bpf->told_of_rate |= doublings;
	rules->doublings = doublings;
	bpf->sent = sent;
	bpf->sent_ns = now_ns;
}

static void check(struct time_backend *backend)
{
	struct time_bpf_backend *bpf = time_bpf_of(backend);
	const struct time_config *config = &bpf->time->config;

	capture_call(bpf->time->source.engine, report_losses, bpf);
	if (config->shortest_ns && !config->omits_sums)
		limit_rate(bpf);
}

static void disable(struct time_backend *backend)
{
	struct time_bpf_backend *bpf = time_bpf_of(backend);

	bpf->skeleton->bss->rules.start_ns = 0;
	bpf->stop_ns = monotonic_ns();
	time_bpf__detach(bpf->skeleton);
}

static void close_backend(struct time_backend *backend)
{
	struct time_bpf_backend *bpf = time_bpf_of(backend);

	perf_channel_close(bpf->channel);
	if (bpf->stop_ns) {
		capture_call(bpf->time->source.engine, report_losses, bpf);
		time_bpf_emit_rest(bpf);
	}
	time_bpf__destroy(bpf->skeleton);
	free(bpf);
}

struct time_backend *time_bpf_open(struct time_source *time, bool *unavailable, struct error *err)
{
	struct time_bpf_backend *bpf = xnew(struct time_bpf_backend);

	bpf->backend =
		(struct time_backend){ disable, close_backend, check, time_bpf_waiting_since };
	bpf->time = time;
	if (!start(bpf, unavailable, err))
		return &bpf->backend;
	close_backend(&bpf->backend);
	return NULL;
}
