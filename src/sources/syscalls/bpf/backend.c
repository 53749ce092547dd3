#include "backend.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>

#include "src/sources/syscalls/lost_calls.h"

/* The program reads our progress for each record, so a write costs it a cache miss. */
#define PROGRESS_STEP (4 * KIB)
#define CHECK_INTERVAL_NS (500 * NS_PER_MS)

static struct bpf_backend *bpf_of(struct backend *backend)
{
	return container_of(backend, struct bpf_backend, backend);
}

static void read_stack(struct user_stack *stack, const struct item *item)
{
	const size_t register_bytes = STACK_REGISTERS * sizeof(uint64_t);
#ifdef __x86_64__
	const struct user_regs_struct *regs = (const void *)item_data(item);
	const uint16_t compat_code_segment = 0x23;

	stack->registers = (struct registers){
		(uint16_t)regs->cs == compat_code_segment ? ABI_COMPAT : ABI_NATIVE,
		{ regs->rax, regs->rbx, regs->rcx,    regs->rdx, regs->rsi, regs->rdi, regs->rbp,
		  regs->rsp, regs->rip, regs->eflags, regs->cs,	 regs->ss,  0,	       0,
		  0,	     0,		regs->r8,     regs->r9,	 regs->r10, regs->r11, regs->r12,
		  regs->r13, regs->r14, regs->r15 },
	};
#else
	const uint64_t *regs = (const void *)item_data(item), compat_mode = 0x10;

	stack->registers.abi = regs[REGISTERS_MAX] & compat_mode ? ABI_COMPAT : ABI_NATIVE;
	memcpy(stack->registers.value, regs, sizeof(stack->registers.value));
	/* The kernel keeps a 32-bit program's pc only in the place of a 64-bit one's. */
	stack->registers.value[register_roles(stack->registers.abi)->ip] =
		regs[register_roles(ABI_NATIVE)->ip];
#endif
	stack->diverted_count = 0;
	stack->bytes = item_data(item) + register_bytes;
	stack->size = item->length - register_bytes;
	stack->full = item->flags & ITEM_CUT;
}

static void describe_thread(struct thread *thread, const struct parts *parts)
{
	thread_set_comm(thread, parts->record->comm);
	thread_set_cgroup(thread, parts->record->cgroup);
	if (parts->credentials) {
		struct record_credentials given;
		struct credentials credentials;

		item_copy(&given, sizeof(given), parts->credentials);
		credentials =
			(struct credentials){ given.capabilities, given.uid,   given.euid,
					      given.fsuid,	  given.fsgid, given.group_count };
		memcpy(credentials.groups, given.groups, sizeof(given.groups));
		thread_set_credentials(thread, &credentials);
	}
	if (item_holds(parts->command_line, 1))
		thread_set_command_line(thread, item_data(parts->command_line),
					parts->command_line->length);
}

static void report_lost(struct bpf_backend *bpf, int cpu, uint32_t lost, uint64_t time_ns)
{
	int32_t count = (int32_t)(lost - bpf->progress[cpu].lost);

	if (count <= 0)
		return;
	bpf->progress[cpu].lost = lost;
	source_emit_lost(&bpf->syscalls->source, time_ns, cpu, count, "raise --buffer");
}

static bool is_wanted(struct bpf_backend *bpf, const struct record *record, struct thread *thread,
		      int cpu)
{
	struct source *source = &bpf->syscalls->source;

	if (record->flags & RECORD_UNJUDGED)
		bpf_target_judge(bpf, record, thread_task(thread));
	/* These are in no total. */
	if (record->kind == RECORD_ENTRY || record->kind == RECORD_FOUND)
		return target_wants_task(engine_target(source->engine), thread_task(thread));
	return source_wants(source, thread, cpu) &&
	       !(record->flags & RECORD_UNJUDGED && syscalls_hides(bpf->syscalls, record));
}

static void on_sample(void *context, void *tag, const struct perf_sample *sample)
{
	const size_t size_word = sizeof(((struct record *)NULL)->perf_size);
	struct bpf_backend *bpf = context;
	struct occurrence where = { .time_ns = sample->time_ns, .cpu = sample->cpu };
	volatile struct cpu_state *cpu = &bpf->cpus[sample->cpu];
	struct user_stack stack;
	struct parts parts;

	if (!parts_parse(&parts, (const char *)sample->raw - size_word,
			 sample->raw_size + size_word))
		return;
	bpf->progress[sample->cpu].handled_bytes = parts.record->position;
	if (parts.record->position - cpu->handled_bytes >= PROGRESS_STEP)
		cpu->handled_bytes = parts.record->position;
	report_lost(bpf, sample->cpu, parts.record->lost, sample->time_ns);

	where.thread = threads_find(engine_threads(bpf->syscalls->source.engine), sample->pid,
				    sample->tid);
	describe_thread(where.thread, &parts);
	if (!is_wanted(bpf, parts.record, where.thread, sample->cpu))
		return;
	if (parts.stack) {
		read_stack(&stack, parts.stack);
		where.stack = &stack;
	}
	events_handle(bpf->syscalls, &where, &parts);
}

/*
 * The kernel skips a program whose last run on that CPU was preempted. What those runs would have
 * sent is unknown, so each counts as a loss.
 */
static void report_skipped_runs(struct bpf_backend *bpf, uint64_t time_ns)
{
	const struct bpf_program *senders[] = { bpf->skeleton->progs.call_returns,
						bpf->skeleton->progs.task_exits,
						bpf->skeleton->progs.signal_arrives };
	const struct call_rules *rules = &bpf->syscalls->rules;
	size_t count = rules->exits || rules->signals ? ARRAY_SIZE(senders) : 1;
	uint64_t skipped = 0;

	for (size_t i = 0; i < count; i++) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (!bpf_obj_get_info_by_fd(bpf_program__fd(senders[i]), &info, &size))
			skipped += info.recursion_misses;
	}
	if (skipped > bpf->skipped_runs)
		source_emit_lost(&bpf->syscalls->source, time_ns, -1, skipped - bpf->skipped_runs,
				 "the kernel skipped a preempted BPF program; try --engine perf");
	bpf->skipped_runs = MAX(skipped, bpf->skipped_runs);
}

static void bpf_after_round(struct backend *backend, uint64_t handled_ns)
{
	struct bpf_backend *bpf = bpf_of(backend);
	uint64_t hidden = 0, all_lost = 0;

	for (int number = 0; number < bpf->cpu_count; number++) {
		volatile struct cpu_state *cpu = &bpf->cpus[number];
		uint64_t handled = bpf->progress[number].handled_bytes;
		uint32_t lost = cpu->lost;

		hidden += cpu->routine_hidden;
		all_lost += lost;
		cpu->handled_bytes = handled;
		/* Otherwise a record that is still to come marks the place of the gap. */
		if (cpu->sent_bytes == handled)
			report_lost(bpf, number, lost, handled_ns);
	}
	bpf->syscalls->routine_hidden += hidden - bpf->routine_hidden;
	bpf->routine_hidden = hidden;
	if (handled_ns < bpf->next_check_ns)
		return;
	bpf->next_check_ns = handled_ns + CHECK_INTERVAL_NS;
	report_skipped_runs(bpf, handled_ns);
	if (all_lost != bpf->lost_when_tallied && !bpf->syscalls->rules.count_only)
		bpf_tallies_read(bpf);
	bpf->lost_when_tallied = all_lost;
	lost_calls_emit(bpf->syscalls->lost_calls, handled_ns);
}

static void bpf_apply_rules(struct backend *backend)
{
	struct bpf_backend *bpf = bpf_of(backend);

	bpf->skeleton->bss->rules = bpf->syscalls->rules;
}

static void bpf_disable(struct backend *backend)
{
	syscalls_bpf__detach(bpf_of(backend)->skeleton);
}

/* In capture, once the rings are closed. */
static void settle_counts(void *context)
{
	struct bpf_backend *bpf = context;
	struct syscalls *syscalls = bpf->syscalls;
	uint64_t now_ns = monotonic_ns(), lost = 0, unsent;

	for (int cpu = 0; cpu < bpf->cpu_count; cpu++) {
		report_lost(bpf, cpu, bpf->cpus[cpu].lost, now_ns);
		lost += bpf->cpus[cpu].lost;
	}
	report_skipped_runs(bpf, now_ns);
	unsent = bpf_tallies_read(bpf);
	if (syscalls->rules.count_only)
		source_count_filtered(&syscalls->source, unsent - MIN(lost, unsent));
	lost_calls_finish(syscalls->lost_calls, now_ns);
}

static void bpf_close(struct backend *backend)
{
	struct bpf_backend *bpf = bpf_of(backend);

	if (bpf->skeleton)
		bpf_disable(backend);
	perf_channel_close(bpf->channel);
	if (bpf->skeleton && bpf->cpus) {
		capture_call(bpf->syscalls->source.engine, settle_counts, bpf);
		capture_flush(bpf->syscalls->source.engine);
		munmap((void *)bpf->cpus, bpf->cpu_count * sizeof(*bpf->cpus));
	}
	syscalls_bpf__destroy(bpf->skeleton);
	lost_calls_free(bpf->syscalls->lost_calls);
	bpf->syscalls->lost_calls = NULL;
	free(bpf->progress);
	free(bpf);
}

static int open_rings(struct bpf_backend *bpf, struct error *err)
{
	const struct perf_channel_options channel = { .context = bpf, .on_sample = on_sample };
	const struct perf_watch_options output = {
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_BPF_OUTPUT,
			  .sample_type = PERF_SAMPLE_RAW },
		.scope = PERF_SCOPE_CPUS,
		.what = "syscalls",
	};

	bpf->channel = perf_channel_open(bpf->syscalls->source.engine, &channel, err);
	bpf->output = bpf->channel ? perf_watch_open(bpf->channel, &output, err) : NULL;
	if (!bpf->output)
		return -1;
	for (int cpu = 0; cpu < bpf->cpu_count; cpu++) {
		int fd = perf_watch_fd(bpf->output, cpu);

		if (fd < 0)
			continue;
		if (bpf_map_update_elem(bpf_map__fd(bpf->skeleton->maps.rings), &cpu, &fd, BPF_ANY))
			return bpf_refuse(err, "give a ring to", errno);
		bpf->cpus[cpu].ring_bytes = perf_channel_ring_bytes(bpf->channel);
	}
	return 0;
}

static int start(struct bpf_backend *bpf, bool *unavailable, struct error *err)
{
	*unavailable = bpf_load(bpf, err);
	if (*unavailable)
		return -1;
	bpf_learn_syscalls(bpf);
	if (syscalls_prepare(bpf->syscalls, err) || open_rings(bpf, err) ||
	    bpf_target_add_tasks(bpf, err))
		return -1;
	*unavailable = syscalls_bpf__attach(bpf->skeleton);
	if (*unavailable)
		return bpf_refuse(err, "attach", errno);
	if (bpf_target_add_tasks(bpf, err))
		return -1;
	/* Only now, so that no call is seen by half of the programs. */
	bpf_apply_rules(&bpf->backend);
	return 0;
}

struct backend *bpf_backend_open(struct syscalls *syscalls, bool *unavailable, struct error *err)
{
	struct bpf_backend *bpf = xnew(struct bpf_backend);

	bpf->backend = (struct backend){ .apply_rules = bpf_apply_rules,
					 .after_round = bpf_after_round,
					 .disable = bpf_disable,
					 .close = bpf_close };
	bpf->syscalls = syscalls;
	syscalls->lost_calls = lost_calls_alloc(syscalls);
	bpf->cpu_count = machine_cpu_limit();
	bpf->progress = xcalloc(bpf->cpu_count, sizeof(*bpf->progress));
	if (!start(bpf, unavailable, err))
		return &bpf->backend;
	bpf_close(&bpf->backend);
	return NULL;
}
