#include "stack_program.h"

#ifdef HAVE_BPF

#include <ttop/bpf/loader.h>

#include "src/sources/faults/capture/fault_stacks.skel.h"

struct stack_program {
	struct fault_stacks_bpf *skeleton;
};

static struct bpf_program *program_of(const struct fault_stacks_bpf *skeleton,
				      enum stack_trigger trigger)
{
	struct bpf_program *programs[] = {
		[TRIGGER_BEGIN] = skeleton->progs.fault_begin,
		[TRIGGER_MINOR] = skeleton->progs.fault_minor,
		[TRIGGER_MAJOR] = skeleton->progs.fault_major,
		[TRIGGER_OVERFLOW] = skeleton->progs.fault_overflow,
	};

	return programs[trigger];
}

struct stack_program *stack_program_load(unsigned int triggers)
{
	struct bpf_loader loader;
	struct fault_stacks_bpf *skeleton = fault_stacks_bpf__open_opts(bpf_loader_begin(&loader));
	struct stack_program *program;
	struct error ignored;

	for (enum stack_trigger trigger = 0; skeleton && trigger <= TRIGGER_OVERFLOW; trigger++)
		bpf_program__set_autoload(program_of(skeleton, trigger), triggers >> trigger & 1);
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
	return bpf_program__fd(program_of(program->skeleton, trigger));
}

#else

struct stack_program *stack_program_load(unsigned int triggers)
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
