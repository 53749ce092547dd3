#include "stack_program.h"

#ifdef HAVE_BPF

#include <sys/syscall.h>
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
		[TRIGGER_SIGNAL] = skeleton->progs.signal_arrives,
	};

	return programs[trigger];
}

static void configure(struct fault_stacks_bpf *skeleton, unsigned int triggers, bool every_task)
{
	for (enum stack_trigger trigger = 0; trigger <= TRIGGER_SIGNAL; trigger++)
		bpf_program__set_autoload(program_of(skeleton, trigger), triggers >> trigger & 1);
	bpf_program__set_autoload(skeleton->progs.output_is_written,
				  triggers >> TRIGGER_SIGNAL & 1);
	skeleton->rodata->every_task = every_task;
	skeleton->rodata->write_number = SYS_write;
	skeleton->rodata->writev_number = SYS_writev;
}

struct stack_program *stack_program_load(unsigned int triggers, bool every_task)
{
	struct bpf_loader loader;
	struct fault_stacks_bpf *skeleton = fault_stacks_bpf__open_opts(bpf_loader_begin(&loader));
	struct stack_program *program;
	struct error ignored;

	if (skeleton)
		configure(skeleton, triggers, every_task);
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

void stack_program_follow_signals(struct stack_program *program, struct perf_watch *signals)
{
	struct fault_stacks_bpf *skeleton = program->skeleton;

	if (perf_watch_run_program(signals, stack_program_fd(program, TRIGGER_SIGNAL)))
		skeleton->links.output_is_written =
			bpf_program__attach(skeleton->progs.output_is_written);
}

#else

struct stack_program *stack_program_load(unsigned int triggers, bool every_task)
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

void stack_program_follow_signals(struct stack_program *program, struct perf_watch *signals)
{
}

#endif
