#include "stack_program.h"

#ifdef HAVE_BPF

#include <ttop/bpf/loader.h>

#include "src/sources/faults/capture/fault_stacks.skel.h"

struct stack_program {
	struct fault_stacks_bpf *skeleton;
};

struct stack_program *stack_program_load(void)
{
	struct bpf_loader loader;
	struct fault_stacks_bpf *skeleton = fault_stacks_bpf__open_opts(bpf_loader_begin(&loader));
	struct stack_program *program;
	struct error ignored;

	if (bpf_loader_finish(&loader, skeleton ? skeleton->skeleton : NULL, &ignored)) {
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

struct perf_watch *stack_program_open_rings(struct stack_program *program,
					    struct perf_channel *channel,
					    const struct perf_watch_options *options,
					    struct error *err)
{
	return bpf_rings_open(channel, program->skeleton->maps.rings, *options, err);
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

struct stack_program *stack_program_load(void)
{
	return NULL;
}

void stack_program_free(struct stack_program *program)
{
}

struct perf_watch *stack_program_open_rings(struct stack_program *program,
					    struct perf_channel *channel,
					    const struct perf_watch_options *options,
					    struct error *err)
{
	return NULL;
}

int stack_program_fd(const struct stack_program *program, enum stack_trigger trigger)
{
	return -1;
}

#endif
