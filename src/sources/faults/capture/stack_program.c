#include "stack_program.h"

#ifdef HAVE_BPF

#include <sys/syscall.h>
#include <ttop/bpf/loader.h>
#include <ttop/bpf/target.h>
#include <unistd.h>

#include "src/sources/faults/capture/fault_stacks.skel.h"
#include "step_rings.h"

#ifdef __x86_64__
#define HAS_EXCEPTION_TRACEPOINTS true
#else
#define HAS_EXCEPTION_TRACEPOINTS false
#endif

struct stack_program {
	struct fault_stacks_bpf *skeleton;
	struct step_rings *rings; /* NULL if it sends no faults */
	struct bpf_program *steps[STEP_MAJOR + 1];
};

static void choose_parts(struct stack_program *program, const struct stack_program_parts *parts)
{
	struct fault_stacks_bpf *skeleton = program->skeleton;
	struct bpf_program *each, *selecting[] = { [STEP_BEGIN] = skeleton->progs.fault_begin,
						   [STEP_MINOR] = skeleton->progs.fault_minor,
						   [STEP_MAJOR] = skeleton->progs.fault_major };

	bpf_object__for_each_program(each, skeleton->obj)
		bpf_program__set_autoload(each, false);
	bpf_program__set_autoload(skeleton->progs.signal_arrives, parts->signals);
	bpf_program__set_autoload(skeleton->progs.output_is_written, parts->signals);
	if (!parts->faults)
		return;
	program->steps[parts->selecting] = selecting[parts->selecting];
	/* Otherwise the steps of faults that are not selected would crowd the rings. */
	if (parts->selecting == STEP_BEGIN) {
		program->steps[STEP_MINOR] = skeleton->progs.minor_end;
		program->steps[STEP_MAJOR] = skeleton->progs.major_end;
		bpf_program__set_autoload(skeleton->progs.user_exception,
					  HAS_EXCEPTION_TRACEPOINTS);
		bpf_program__set_autoload(skeleton->progs.kernel_exception,
					  HAS_EXCEPTION_TRACEPOINTS);
	}
	for (size_t i = 0; i < ARRAY_SIZE(program->steps); i++)
		if (program->steps[i])
			bpf_program__set_autoload(program->steps[i], true);
}

static bool configure(struct stack_program *program, const struct sampler_options *options,
		      const struct stack_program_parts *parts)
{
	struct fault_stacks_bpf *skeleton = program->skeleton;
	struct bpf_target target = BPF_TARGET_OF(options->source->engine, skeleton);

	choose_parts(program, parts);
	bpf_target_configure(&target);
	skeleton->rodata->every_task = target.rules->system;
	skeleton->rodata->write_number = SYS_write;
	skeleton->rodata->writev_number = SYS_writev;
	if (!parts->faults)
		return !bpf_map__set_max_entries(skeleton->maps.ring_bell, getpagesize());
	program->rings = step_rings_alloc(skeleton, options, parts->ring_bytes);
	return program->rings;
}

struct stack_program *stack_program_load(const struct sampler_options *options,
					 const struct stack_program_parts *parts)
{
	struct stack_program *program = xnew(struct stack_program);
	struct bpf_loader loader;
	struct error ignored;
	bool is_configured;

	program->skeleton = fault_stacks_bpf__open_opts(bpf_loader_begin(&loader));
	is_configured = program->skeleton && configure(program, options, parts);
	if (!bpf_loader_finish(&loader, is_configured ? program->skeleton->skeleton : NULL,
			       &ignored) &&
	    !(program->rings && step_rings_start(program->rings, program->skeleton)))
		return program;
	stack_program_free(program);
	return NULL;
}

void stack_program_free(struct stack_program *program)
{
	if (!program)
		return;
	step_rings_free(program->rings);
	fault_stacks_bpf__destroy(program->skeleton);
	free(program);
}

int stack_program_fd(const struct stack_program *program, enum step_kind kind)
{
	return program && program->steps[kind] ? bpf_program__fd(program->steps[kind]) : 0;
}

struct perf_watch *stack_program_open_rings(struct stack_program *program,
					    struct perf_channel *channel,
					    const struct perf_watch_options *options,
					    struct error *err)
{
	return bpf_rings_open(channel, program->skeleton->maps.rings, *options, err);
}

bool stack_program_follow_signals(struct stack_program *program, struct perf_watch *signals)
{
	struct fault_stacks_bpf *skeleton = program->skeleton;

	if (!perf_watch_run_program(signals, bpf_program__fd(skeleton->progs.signal_arrives)))
		return false;
	skeleton->links.output_is_written = bpf_program__attach(skeleton->progs.output_is_written);
	return true;
}

bool stack_program_follow_exceptions(struct stack_program *program, bool in_kernel)
{
	struct fault_stacks_bpf *skeleton = program->skeleton;
	struct bpf_program *hook =
		in_kernel ? skeleton->progs.kernel_exception : skeleton->progs.user_exception;
	struct bpf_link **link =
		in_kernel ? &skeleton->links.kernel_exception : &skeleton->links.user_exception;

	if (bpf_program__autoload(hook))
		*link = bpf_program__attach(hook);
	return *link;
}

void stack_program_after_round(struct stack_program *program, uint64_t handled_ns)
{
	if (program->rings)
		step_rings_after_round(program->rings, handled_ns);
}

#else

struct stack_program *stack_program_load(const struct sampler_options *options,
					 const struct stack_program_parts *parts)
{
	return NULL;
}

void stack_program_free(struct stack_program *program)
{
}

int stack_program_fd(const struct stack_program *program, enum step_kind kind)
{
	return 0;
}

struct perf_watch *stack_program_open_rings(struct stack_program *program,
					    struct perf_channel *channel,
					    const struct perf_watch_options *options,
					    struct error *err)
{
	return NULL;
}

bool stack_program_follow_signals(struct stack_program *program, struct perf_watch *signals)
{
	return false;
}

bool stack_program_follow_exceptions(struct stack_program *program, bool in_kernel)
{
	return false;
}

void stack_program_after_round(struct stack_program *program, uint64_t handled_ns)
{
}

#endif
