#include "stack_program.h"

#ifdef HAVE_BPF

#include <bpf/bpf.h>
#include <ttop/kernel/machine.h>

#ifdef __clang_analyzer__
/* It would assume that a function from a system header frees nothing. */
#include <bpf/libbpf.h>
#define bpf_object__destroy_skeleton(skeleton) free_skeleton(skeleton)
void free_skeleton(struct bpf_object_skeleton *skeleton);
#endif

#include "src/sources/faults/fault_stacks.skel.h"

struct stack_program {
	struct fault_stacks_bpf *skeleton;
};

struct stack_program *stack_program_load(void)
{
	uint32_t cpus = (uint32_t)machine_cpu_limit();
	struct fault_stacks_bpf *skeleton;
	struct stack_program *program;

	libbpf_set_print(NULL);
	skeleton = fault_stacks_bpf__open();
	if (!skeleton)
		return NULL;
	if (bpf_map__set_max_entries(skeleton->maps.scratches, cpus) ||
	    bpf_map__set_max_entries(skeleton->maps.rings, cpus) ||
	    fault_stacks_bpf__load(skeleton)) {
		fault_stacks_bpf__destroy(skeleton);
		return NULL;
	}
	program = xnew(struct stack_program);
	program->skeleton = skeleton;
	return program;
}

void stack_program_free(struct stack_program *program)
{
	if (program)
		fault_stacks_bpf__destroy(program->skeleton);
	free(program);
}

int stack_program_connect(struct stack_program *program, const struct perf_watch *output,
			  struct error *err)
{
	int rings = bpf_map__fd(program->skeleton->maps.rings), cpus = machine_cpu_limit();

	for (int cpu = 0; cpu < cpus; cpu++) {
		int fd = perf_watch_fd(output, cpu);

		if (fd >= 0 && bpf_map_update_elem(rings, &cpu, &fd, BPF_ANY))
			return error_set(err, "cannot give BPF the ring of CPU %d: %m", cpu);
	}
	return 0;
}

int stack_program_fd(const struct stack_program *program, enum stack_trigger trigger)
{
	const struct bpf_program *programs[] = {
		[TRIGGER_BEGIN] = program->skeleton->progs.fault_begin,
		[TRIGGER_MINOR] = program->skeleton->progs.fault_minor,
		[TRIGGER_MAJOR] = program->skeleton->progs.fault_major,
		[TRIGGER_OVERFLOW] = program->skeleton->progs.fault_overflow,
	};

	return bpf_program__fd(programs[trigger]);
}

#else

#include <ttop/base/optional.h>

struct stack_program *stack_program_load(void)
{
	return NULL;
}

void stack_program_free(struct stack_program *program)
{
}

int stack_program_connect(struct stack_program *program, const struct perf_watch *output,
			  struct error *err)
{
	return error_set(err, "%s", optional_part_lacking(OPTIONAL_BPF));
}

int stack_program_fd(const struct stack_program *program, enum stack_trigger trigger)
{
	return -1;
}

#endif
