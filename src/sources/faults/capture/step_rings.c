#include "step_rings.h"

#include <sys/mman.h>
#include <ttop/base/units.h>
#include <ttop/bpf/loader.h>
#include <ttop/bpf/shared_rings.h>
#include <ttop/bpf/target_rules.h>
#include <ttop/callchain/user_stack.h>
#include <ttop/engine/for_sources.h>
#include <ttop/kernel/machine.h>

#include "src/sources/faults/capture/fault_stacks.skel.h"

struct step_rings {
	const struct sampler_options *options;
	struct engine *engine;
	struct shared_rings *shared;
	struct cpu_steps *cpus; /* the program's; NULL until it is loaded */
	int cpu_count;
	uint32_t reported_lost[];
};

static void report_lost(struct step_rings *rings, int cpu, uint32_t lost, uint64_t time_ns)
{
	int32_t count = (int32_t)(lost - rings->reported_lost[cpu]);

	if (count <= 0 || rings->options->crashes_only)
		return;
	rings->reported_lost[cpu] = lost;
	source_emit_lost(rings->options->source, time_ns, cpu, count, "raise --buffer");
}

static bool read_state(struct fault_step *step, const struct selected_step *record, size_t size)
{
	size_t used = sizeof(*record) + record->kernel_depth * sizeof(uint64_t);
	struct registers *registers = &step->user.registers;

	step->selected = step->has_state = true;
	step->ip = record->ip;
	step->resident_pages = (uint64_t)MAX(record->resident_pages, 0);
	step->kernel_chain = (const void *)(record + 1);
	step->kernel_depth = record->kernel_depth;
	registers_from_pt_regs(registers, (const void *)record->user_registers);
	/* A thread of the kernel has no user side. */
	if (step->in_kernel && !registers_ip(registers) && !registers_sp(registers))
		registers->abi = ABI_NONE;
	return size >= used &&
	       user_stack_from_copy(&step->user, (const char *)record + used, size - used);
}

static void on_entry(void *context, int cpu, const struct ring_entry *entry, size_t size)
{
	struct step_rings *rings = context;
	const struct selected_step *record = (const void *)(entry + 1);
	struct thread *thread =
		threads_find(engine_threads(rings->engine), (pid_t)entry->pid, (pid_t)entry->tid);
	struct fault_step step = {
		.kind = record->head.kind,
		.in_kernel = record->head.in_kernel,
		.cpu = cpu,
		.time_ns = entry->time_ns,
		.address = record->head.address,
		.access = record->head.access,
	};

	report_lost(rings, cpu, record->head.lost, entry->time_ns);
	if (size >= sizeof(*record)) {
		if (!read_state(&step, record, size))
			return;
		if (target_narrows_cgroup(engine_target(rings->engine)))
			thread_set_cgroup(thread, record->cgroup);
	}
	rings->options->on_step(rings->options->context, thread, &step);
}

struct step_rings *step_rings_alloc(struct fault_stacks_bpf *skeleton,
				    const struct sampler_options *options, size_t ring_bytes)
{
	int cpu_count = machine_cpu_limit();
	struct step_rings *rings = xcalloc(1, sizeof(*rings) + cpu_count * sizeof(uint32_t));
	const struct shared_rings_options shared = { skeleton->maps.ring_chunks,
						     skeleton->maps.ring_bell,
						     &skeleton->rodata->ring_sizes,
						     on_entry,
						     rings,
						     ring_bytes };
	struct error ignored;

	rings->options = options;
	rings->engine = options->source->engine;
	rings->cpu_count = cpu_count;
	rings->shared = shared_rings_alloc(rings->engine, &shared, &ignored);
	if (rings->shared)
		return rings;
	free(rings);
	return NULL;
}

int step_rings_start(struct step_rings *rings, const struct fault_stacks_bpf *skeleton)
{
	void *cpus = mmap(NULL, rings->cpu_count * sizeof(*rings->cpus), PROT_READ | PROT_WRITE,
			  MAP_SHARED, bpf_map__fd(skeleton->maps.cpus), 0);
	struct error ignored;

	if (cpus == MAP_FAILED)
		return -1;
	rings->cpus = cpus;
	return shared_rings_start(rings->shared, &rings->cpus->ring, sizeof(*rings->cpus),
				  &ignored);
}

void step_rings_after_round(struct step_rings *rings, uint64_t handled_ns)
{
	for (int cpu = 0; cpu < rings->cpu_count; cpu++) {
		uint32_t lost = __atomic_load_n(&rings->cpus[cpu].lost, __ATOMIC_ACQUIRE);

		if (shared_rings_caught_up(rings->shared, cpu))
			report_lost(rings, cpu, lost, handled_ns);
	}
}

static void report_last_lost(void *context)
{
	struct step_rings *rings = context;

	for (int cpu = 0; cpu < rings->cpu_count; cpu++)
		report_lost(rings, cpu, rings->cpus[cpu].lost, monotonic_ns());
}

void step_rings_free(struct step_rings *rings)
{
	if (!rings)
		return;
	shared_rings_stop(rings->shared);
	if (rings->cpus) {
		capture_call(rings->engine, report_last_lost, rings);
		munmap(rings->cpus, rings->cpu_count * sizeof(*rings->cpus));
	}
	shared_rings_free(rings->shared);
	free(rings);
}
