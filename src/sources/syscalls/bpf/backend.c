#include "backend.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <ttop/base/units.h>
#include <ttop/callchain/user_stack.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "src/sources/syscalls/events/causes.h"
#include "src/sources/syscalls/events/lost_calls.h"

#define CHECK_INTERVAL_NS (500 * NS_PER_MS)

static struct bpf_backend *bpf_of(struct backend *backend)
{
	return container_of(backend, struct bpf_backend, backend);
}

static bool read_stack(struct user_stack *stack, const struct item *item)
{
	const size_t register_bytes = PT_REGS_WORDS * sizeof(uint64_t);

	registers_from_pt_regs(&stack->registers, (const void *)item_data(item));
	return user_stack_from_copy(stack, item_data(item) + register_bytes,
				    item->length - register_bytes);
}

static void describe_thread(struct thread *thread, const struct record_items *items)
{
	thread_set_comm(thread, items->record->comm);
	thread_set_cgroup(thread, items->record->cgroup);
	if (items->credentials) {
		struct record_credentials given;
		struct credentials credentials;

		item_copy(&given, sizeof(given), items->credentials);
		credentials =
			(struct credentials){ given.capabilities, given.uid,   given.euid,
					      given.fsuid,	  given.fsgid, given.group_count };
		memcpy(credentials.groups, given.groups, sizeof(given.groups));
		thread_set_credentials(thread, &credentials);
	}
	if (item_holds(items->command_line, 1))
		thread_set_command_line(thread, item_data(items->command_line),
					items->command_line->length);
}

static void report_lost(struct bpf_backend *bpf, int cpu, uint32_t lost, uint64_t time_ns)
{
	int32_t count = (int32_t)(lost - bpf->reported_lost[cpu]);

	if (count <= 0)
		return;
	bpf->reported_lost[cpu] = lost;
	causes_emit_lost(bpf->syscalls, time_ns, cpu, count, "raise --buffer");
}

static bool is_wanted(struct bpf_backend *bpf, const struct record *record, struct thread *thread,
		      int cpu)
{
	struct source *source = &bpf->syscalls->source;

	if (record->flags & RECORD_UNCHECKED)
		bpf_target_add_match(&bpf->target, thread_task(thread), record->comm,
				     record->cgroup);
	if (record->kind == RECORD_IDENTITY)
		return false;
	/* These make no event, so they must not be counted as filtered. */
	if (!record_makes_row(record))
		return target_wants_task(engine_target(source->engine), thread_task(thread));
	return source_wants(source, thread, cpu) &&
	       !(record->flags & RECORD_UNCHECKED && syscalls_hides(bpf->syscalls, record));
}

static void report_mapping(struct thread *thread, const struct record_items *items,
			   uint64_t time_ns)
{
	const __u64 *args = items->record->args;
	const int minor_bits = 20;
	struct buffer path = { 0 };

	if (items->file[0])
		format_file(&path, items->file[0]);
	else if (items->record->kind == RECORD_VDSO)
		buffer_add_text(&path, "[vdso]");
	thread_report_mapping(
		thread,
		&(struct mapping_record){
			.start = args[MAPPING_START],
			.length = args[MAPPING_END] - args[MAPPING_START],
			.file_offset =
				items->file[0] ? args[MAPPING_FIRST_PAGE] * getpagesize() : 0,
			.device_major = (uint32_t)args[MAPPING_DEVICE] >> minor_bits,
			.device_minor = (uint32_t)args[MAPPING_DEVICE] & ((1u << minor_bits) - 1),
			.inode = args[MAPPING_INODE],
			.inode_generation = args[MAPPING_GENERATION],
			.protection = PROT_READ | PROT_EXEC,
			.path = buffer_text(&path),
			.time_ns = time_ns,
		});
	buffer_free(&path);
}

static void follow_detached(struct thread *thread, const struct record_items *items,
			    uint64_t time_ns)
{
	const struct record *record = items->record;

	if (record->kind == RECORD_FORK)
		thread_report_fork(thread, (pid_t)record->args[0], (pid_t)record->args[1], time_ns);
	else if (record->kind == RECORD_EXEC)
		thread_report_exec(thread, time_ns);
	else
		report_mapping(thread, items, time_ns);
}

/* An operation can complete in another thread, such as one of the kernel's workers. */
static struct thread *submitter_of(struct bpf_backend *bpf, pid_t pid, const struct item *note)
{
	struct uring_note operation;

	item_copy(&operation, sizeof(operation), note);
	return threads_find(engine_threads(bpf->syscalls->source.engine), pid,
			    (pid_t)operation.tid);
}

static void on_entry(void *context, int cpu, const struct ring_entry *entry, size_t size)
{
	struct bpf_backend *bpf = context;
	struct record_origin where = { .time_ns = entry->time_ns, .cpu = cpu };
	struct user_stack stack;
	struct record_items items;

	if (!record_items_parse(&items, entry + 1, size))
		return;
	report_lost(bpf, cpu, items.record->lost, entry->time_ns);
	where.thread = threads_find(engine_threads(bpf->syscalls->source.engine), (pid_t)entry->pid,
				    (pid_t)entry->tid);
	if (items.record->kind == RECORD_EXIT)
		where.thread = thread_leader(where.thread);
	if (items.record->kind >= RECORD_FORK) {
		follow_detached(where.thread, &items, entry->time_ns);
		return;
	}
	describe_thread(where.thread, &items);
	if (record_is_operation(items.record) && items.note)
		where.thread = submitter_of(bpf, (pid_t)entry->pid, items.note);
	if (!is_wanted(bpf, items.record, where.thread, cpu))
		return;
	if (items.stack && read_stack(&stack, items.stack))
		where.stack = &stack;
	events_handle(bpf->syscalls, &where, &items);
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
		causes_emit_lost(bpf->syscalls, time_ns, -1, skipped - bpf->skipped_runs,
				 "the kernel skipped a preempted BPF program; try --engine perf");
	bpf->skipped_runs = MAX(skipped, bpf->skipped_runs);
}

static void bpf_after_round(struct backend *backend, uint64_t handled_ns)
{
	struct bpf_backend *bpf = bpf_of(backend);
	uint64_t hidden = 0, all_lost = 0;

	for (int number = 0; number < bpf->cpu_count; number++) {
		volatile struct cpu_state *cpu = &bpf->cpus[number];
		uint32_t lost = cpu->lost;

		hidden += cpu->routine_hidden;
		all_lost += lost;
		/* Otherwise a record that is still to come marks the place of the gap. */
		if (shared_rings_caught_up(bpf->rings, number))
			report_lost(bpf, number, lost, handled_ns);
	}
	bpf->syscalls->routine_hidden += hidden - bpf->routine_hidden;
	bpf->routine_hidden = hidden;
	if (handled_ns < bpf->next_check_ns)
		return;
	bpf->next_check_ns = handled_ns + CHECK_INTERVAL_NS;
	report_skipped_runs(bpf, handled_ns);
	if (all_lost != bpf->lost_when_counted && !bpf->syscalls->rules.count_only)
		bpf_read_unsent_calls(bpf);
	bpf->lost_when_counted = all_lost;
	lost_calls_emit(bpf->syscalls->lost_calls, handled_ns);
}

static void bpf_apply_rules(struct backend *backend)
{
	struct bpf_backend *bpf = bpf_of(backend);

	bpf->skeleton->bss->rules = bpf->syscalls->rules;
}

static void bpf_disable(struct backend *backend)
{
	bpf_detach_cause_programs(bpf_of(backend)->skeleton);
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
	unsent = bpf_read_unsent_calls(bpf);
	if (syscalls->rules.count_only)
		source_count_filtered(&syscalls->source, unsent - MIN(lost, unsent));
	lost_calls_finish(syscalls->lost_calls, now_ns);
}

static void bpf_close(struct backend *backend)
{
	struct bpf_backend *bpf = bpf_of(backend);

	if (bpf->skeleton)
		bpf_disable(backend);
	shared_rings_stop(bpf->rings);
	if (bpf->skeleton && bpf->cpus) {
		capture_call(bpf->syscalls->source.engine, settle_counts, bpf);
		capture_flush(bpf->syscalls->source.engine);
		munmap((void *)bpf->cpus, bpf->cpu_count * sizeof(*bpf->cpus));
	}
	syscalls_bpf__destroy(bpf->skeleton);
	lost_calls_free(bpf->syscalls->lost_calls);
	bpf->syscalls->lost_calls = NULL;
	shared_rings_free(bpf->rings);
	free(bpf->reported_lost);
	free(bpf);
}

static int alloc_rings(struct bpf_backend *bpf, struct error *err)
{
	struct syscalls_bpf *skeleton = bpf->skeleton;
	const struct shared_rings_options options = { skeleton->maps.ring_chunks,
						      skeleton->maps.ring_bell,
						      &skeleton->rodata->ring_sizes, on_entry,
						      bpf };

	bpf->rings = shared_rings_alloc(bpf->syscalls->source.engine, &options, err);
	return bpf->rings ? 0 : -1;
}

static int load(struct bpf_backend *bpf, struct error *err)
{
	struct engine *engine = bpf->syscalls->source.engine;
	struct bpf_loader loader;
	struct syscalls_bpf *skeleton = syscalls_bpf__open_opts(bpf_loader_begin(&loader));
	void *cpus;

	bpf->skeleton = skeleton;
	if (!skeleton)
		return bpf_loader_finish(&loader, NULL, err);
	skeleton->rodata->want_stacks =
		engine_options(engine)->max_stack && !bpf->syscalls->config->count_only;
	bpf_configure_causes(skeleton, bpf->syscalls->causes && !bpf->syscalls->config->count_only);
	bpf->target = BPF_TARGET_OF(engine, skeleton);
	bpf_target_configure(&bpf->target);
	bpf_program__set_autoload(skeleton->progs.task_forks, !bpf->target.rules->system);
	bpf_program__set_autoload(skeleton->progs.task_executes, !bpf->target.rules->system);
	if (alloc_rings(bpf, err)) {
		struct error ignored;

		bpf_loader_finish(&loader, NULL, &ignored);
		return -1;
	}
	if (bpf_loader_finish(&loader, skeleton->skeleton, err))
		return -1;
	cpus = mmap(NULL, bpf->cpu_count * sizeof(*bpf->cpus), PROT_READ | PROT_WRITE, MAP_SHARED,
		    bpf_map__fd(skeleton->maps.cpus), 0);
	if (cpus == MAP_FAILED)
		return bpf_explain_refusal(err, "share memory with", errno);
	bpf->cpus = cpus;
	return 0;
}

static int start(struct bpf_backend *bpf, bool *unavailable, struct error *err)
{
	*unavailable = load(bpf, err);
	if (*unavailable)
		return -1;
	bpf_add_new_calls(bpf);
	if (syscalls_prepare(bpf->syscalls, err) ||
	    shared_rings_start(bpf->rings, (void *)&bpf->cpus->ring, sizeof(*bpf->cpus), err) ||
	    bpf_target_add_tasks(&bpf->target, err))
		return -1;
	*unavailable =
		syscalls_bpf__attach(bpf->skeleton) || bpf_attach_cause_programs(bpf->skeleton);
	if (*unavailable)
		return bpf_explain_refusal(err, "attach", errno);
	if (bpf_target_add_tasks(&bpf->target, err))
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
	bpf->reported_lost = xcalloc(bpf->cpu_count, sizeof(*bpf->reported_lost));
	if (!start(bpf, unavailable, err))
		return &bpf->backend;
	bpf_close(&bpf->backend);
	return NULL;
}
