/*
 * Each selected fault makes exactly one record in the main channel, or else in the BPF program's
 * rings, so that what is lost there is a count of faults. The steps that only add to a fault go
 * through the side channel, unless the program sends those too.
 */
#include "sampler.h"

#include <errno.h>
#include <ttop/callchain/user_stack.h>
#include <ttop/engine/for_sources.h>
#include <ttop/kernel/trace_field.h>
#include <ttop/kernel/tracefs.h>

#include "signal_copies.h"
#include "stack_program.h"

#define MAX_EVENTS 10
#define SMALL_RING (512 * KIB)
#define CRASH_RING (2 * SMALL_RING)

enum {
	EXCEPTION_ADDRESS,
	EXCEPTION_IP,
	EXCEPTION_ERROR_CODE,
};

enum {
	SIGNAL_NUMBER,
	SIGNAL_CODE,
	SIGNAL_HANDLER,
};

struct tracepoint {
	const char *system, *name, *filter;
	const char *fields[3];
};

struct sampled_event {
	struct perf_watch *perf;
	enum step_kind kind;
	bool selects, from_program, in_kernel;
	struct trace_field fields[3];
};

struct sampler {
	struct sampler_options options;
	struct engine *engine;
	struct perf_channel *main, *side;
	struct stack_program *program;
	struct sampled_event items[MAX_EVENTS];
	size_t count;
	struct perf_watch *signals; /* NULL if the kernel does not tell of them */
	bool copies_signals;
	struct signal_copies signal_copies;
};

static uint64_t read_field(const struct sampled_event *event, const struct perf_sample *sample,
			   int index)
{
	return trace_field_read(event->fields[index], sample->raw, sample->raw_size);
}

static void decode_exception(const struct sampled_event *event, const struct perf_sample *sample,
			     struct fault_step *step)
{
	step->address = read_field(event, sample, EXCEPTION_ADDRESS);
	step->ip = read_field(event, sample, EXCEPTION_IP);
	step->in_kernel = event->in_kernel;
	step->access = access_of_exception(read_field(event, sample, EXCEPTION_ERROR_CODE));
}

static void decode_signal(const struct sampled_event *event, const struct perf_sample *sample,
			  struct fault_step *step)
{
	step->signal = (int)read_field(event, sample, SIGNAL_NUMBER);
	step->signal_code = (int)read_field(event, sample, SIGNAL_CODE);
	step->signal_kills = read_field(event, sample, SIGNAL_HANDLER) == 0;
	step->ip = registers_ip(&step->user.registers);
	step->in_kernel = false;
}

static void on_sample(void *context, void *tag, const struct perf_sample *sample)
{
	struct sampler *sampler = context;
	const struct sampled_event *event = tag;
	struct fault_step step = {
		.kind = event->kind,
		.selected = event->selects,
		.in_kernel =
			(sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
		.cpu = sample->cpu,
		.time_ns = sample->time_ns,
		.address = sample->address,
		.ip = sample->ip,
		.has_state = sample->registers || sample->callchain_length,
		.kernel_chain = sample->callchain,
		.kernel_depth = sample->callchain_length,
	};

	if (event->from_program) {
		signal_copies_add(&sampler->signal_copies, sample);
		return;
	}
	if (step.has_state)
		user_stack_from_sample(&step.user, sample);
	if (step.kind == STEP_ACCESS) {
		decode_exception(event, sample, &step);
	} else if (step.kind == STEP_SIGNAL) {
		decode_signal(event, sample, &step);
		signal_copies_take(&sampler->signal_copies, sample->tid, &step);
	}
	sampler->options.on_step(sampler->options.context,
				 perf_sample_thread(sampler->engine, sample), &step);
}

static int add_event(struct sampler *sampler, struct perf_channel *channel,
		     const struct sampled_event *model, struct perf_watch_options *options,
		     struct error *err)
{
	struct sampled_event *event = &sampler->items[sampler->count];

	*event = *model;
	options->tag = event;
	options->what = "page faults";
	event->perf = perf_watch_open(channel, options, err);
	if (!event->perf)
		return -1;
	sampler->count++;
	return 0;
}

static void want_user_state(struct perf_event_attr *attr, size_t stack_bytes)
{
	attr->sample_type |= PERF_SAMPLE_REGS_USER | (stack_bytes ? PERF_SAMPLE_STACK_USER : 0);
	attr->sample_regs_user = PERF_REGISTER_MASK;
	attr->sample_stack_user = (uint32_t)stack_bytes;
}

static void want_kernel_chain(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_user = 1;
}

/* Tracepoints only add detail, so one that cannot be opened is no error. */
static bool add_tracepoint(struct sampler *sampler, struct tracing *tracing,
			   const struct tracepoint *point, struct sampled_event model)
{
	struct perf_watch_options options = {
		.attr = { .type = PERF_TYPE_TRACEPOINT, .sample_type = PERF_SAMPLE_RAW },
		.filter = point->filter,
	};
	const struct trace_field_request fields[] = { { point->fields[0], &model.fields[0] },
						      { point->fields[1], &model.fields[1] },
						      { point->fields[2], &model.fields[2] },
						      { NULL } };
	struct error ignored;
	int id = tracing_find_fields(tracing, point->system, point->name, fields, &ignored);

	options.attr.config = id;
	if (model.kind == STEP_SIGNAL)
		want_user_state(&options.attr, STACK_RECORD_MAX_BYTES);
	return id >= 0 && add_event(sampler, sampler->side, &model, &options, &ignored) == 0;
}

static void add_signals(struct sampler *sampler, struct tracing *tracing)
{
	/* The filter names those of CRASH_SIGNALS. */
	static const struct tracepoint signal = { "signal",
						  "signal_deliver",
						  "(sig >= 4 && sig <= 8) || sig == 11",
						  { "sig", "code", "sa_handler" } };

	if (add_tracepoint(sampler, tracing, &signal,
			   (struct sampled_event){ .kind = STEP_SIGNAL }))
		sampler->signals = sampler->items[sampler->count - 1].perf;
}

static int add_signal_copies(struct sampler *sampler, struct error *err)
{
	struct sampled_event *event = &sampler->items[sampler->count];
	struct perf_watch_options options = { .what = "page faults", .tag = event };

	want_user_state(&options.attr, 0);
	*event = (struct sampled_event){ .from_program = true };
	event->perf = stack_program_open_rings(sampler->program, sampler->main, &options, err);
	if (!event->perf)
		return -1;
	sampler->count++;
	sampler->copies_signals = stack_program_follow_signals(sampler->program, sampler->signals);
	return 0;
}

static void add_exceptions(struct sampler *sampler, struct tracing *tracing, bool in_kernel)
{
	const struct tracepoint exception = { "exceptions",
					      in_kernel ? "page_fault_kernel" : "page_fault_user",
					      .fields = { "address", "ip", "error_code" } };

	/* A crash may have an exception but no beginning. Only its copy would tell of that. */
	if (sampler->program && (!sampler->signals || sampler->copies_signals) &&
	    stack_program_follow_exceptions(sampler->program, in_kernel))
		return;
	if (tracing)
		add_tracepoint(
			sampler, tracing, &exception,
			(struct sampled_event){ .kind = STEP_ACCESS, .in_kernel = in_kernel });
}

/* @tracing is NULL without tracefs. */
static int add_details(struct sampler *sampler, struct tracing *tracing, struct error *err)
{
	const struct faults_config *config = &sampler->options.config;

	if (tracing && !config->exclude_user)
		add_signals(sampler, tracing);
	if (sampler->signals && sampler->program && add_signal_copies(sampler, err) < 0)
		return -1;
	if (!config->exclude_user)
		add_exceptions(sampler, tracing, false);
	if (!config->exclude_kernel)
		add_exceptions(sampler, tracing, true);
	return 0;
}

/* perf's copy takes its full size in the ring, so a small ring gets a shallow one. */
static size_t stack_bytes_for_ring(const struct sampler *sampler)
{
	return CLAMP(perf_channel_ring_bytes(sampler->main) / 512, 4 * KIB, 16 * KIB);
}

static int add_software(struct sampler *sampler, enum step_kind kind, bool selects, bool with_state,
			struct error *err)
{
	static const uint64_t configs[] = {
		[STEP_BEGIN] = PERF_COUNT_SW_PAGE_FAULTS,
		[STEP_MINOR] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
		[STEP_MAJOR] = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
	};
	struct faults_config *config = &sampler->options.config;
	struct perf_channel *channel = selects ? sampler->main : sampler->side;
	const struct sampled_event model = { .kind = kind, .selects = selects };
	struct perf_watch_options options = {
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = configs[kind],
			  .sample_type = PERF_SAMPLE_ADDR,
			  .exclude_user = config->exclude_user,
			  .exclude_kernel = config->exclude_kernel },
		.bpf_program = stack_program_fd(sampler->program, kind),
	};

	if (with_state && !options.bpf_program) {
		engine_notice(sampler->engine,
			      "without BPF, a fault carries only %zu KiB of its stack",
			      stack_bytes_for_ring(sampler) / KIB);
		want_user_state(&options.attr, stack_bytes_for_ring(sampler));
		if (!config->exclude_kernel)
			want_kernel_chain(&options.attr);
	}
	if (add_event(sampler, channel, &model, &options, err) == 0)
		return 0;
	if (errno != EACCES || config->exclude_kernel || config->exclude_user)
		return -1;
	options.attr.exclude_kernel = config->exclude_kernel = true;
	options.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	if (add_event(sampler, channel, &model, &options, err) < 0)
		return -1;
	engine_notice(sampler->engine, "faults taken in the kernel are left out: "
				       "kernel.perf_event_paranoid keeps them for root");
	return 0;
}

static enum step_kind selecting_step(const struct faults_config *config)
{
	return config->major_only ? STEP_MAJOR : config->minor_only ? STEP_MINOR : STEP_BEGIN;
}

static bool wants_callchains(const struct sampler *sampler)
{
	return engine_options(sampler->engine)->max_stack > 0;
}

/* The events that end a fault are opened first, so that none is seen without its end. */
static int add_steps(struct sampler *sampler, struct error *err)
{
	enum step_kind selecting = selecting_step(&sampler->options.config);

	if (sampler->options.crashes_only && sampler->signals)
		return add_software(sampler, STEP_BEGIN, false, false, err);
	if (selecting != STEP_BEGIN) {
		if (add_software(sampler, STEP_BEGIN, false, false, err) < 0)
			return -1;
	} else if (add_software(sampler, STEP_MINOR, false, false, err) < 0 ||
		   add_software(sampler, STEP_MAJOR, false, false, err) < 0) {
		return -1;
	}
	return add_software(sampler, selecting, true, wants_callchains(sampler), err);
}

static void load_program(struct sampler *sampler, bool has_tracepoints)
{
	const struct sampler_options *options = &sampler->options;
	struct stack_program_parts parts = {
		.signals = has_tracepoints && !options->config.exclude_user,
		.selecting = selecting_step(&options->config),
		.ring_bytes = options->crashes_only ? CRASH_RING : 0,
	};

	parts.faults = wants_callchains(sampler) && !(options->crashes_only && parts.signals);
	if (parts.faults || parts.signals)
		sampler->program = stack_program_load(options, &parts);
}

static int open_channels(struct sampler *sampler, struct error *err)
{
	struct engine *engine = sampler->engine;
	bool crashes_only = sampler->options.crashes_only;
	bool program_sends_faults =
		stack_program_fd(sampler->program, selecting_step(&sampler->options.config));
	size_t fault_bytes = crashes_only ? CRASH_RING : engine_ring_bytes(engine);
	struct perf_channel_options main = { .context = sampler,
					     .on_sample = on_sample,
					     .can_wait = crashes_only };
	struct perf_channel_options side = main;

	/* With the program's rings, it has only the copies of signals. */
	main.ring_bytes = program_sends_faults ? MAX(SMALL_RING, fault_bytes / 4) : fault_bytes;
	main.source = crashes_only ? NULL : sampler->options.source;
	sampler->main = perf_channel_open(engine, &main, err);
	if (!sampler->main)
		return -1;
	if (!program_sends_faults)
		fault_bytes = perf_channel_ring_bytes(sampler->main);
	/* It must hold the steps of as many faults as their own ring does. */
	side.ring_bytes = MAX(SMALL_RING, fault_bytes >> wants_callchains(sampler));
	side.ignore_cpu_list = true;
	sampler->side = perf_channel_open(engine, &side, err);
	return sampler->side ? 0 : -1;
}

static int start(struct sampler *sampler, struct error *err)
{
	struct error ignored;
	struct tracing *tracing = tracing_open(&ignored);
	bool failed;

	load_program(sampler, tracing);
	failed = open_channels(sampler, err) < 0 || add_details(sampler, tracing, err) < 0;
	if (tracing)
		tracing_close(tracing);
	return failed ? -1 : add_steps(sampler, err);
}

struct sampler *sampler_open(const struct sampler_options *options, struct error *err)
{
	struct sampler *sampler = xnew(struct sampler);

	sampler->options = *options;
	sampler->engine = options->source->engine;
	if (options->crashes_only)
		sampler->options.config = (struct faults_config){ .exclude_kernel = true };
	if (engine_follow_data_mappings(sampler->engine, err) < 0 || start(sampler, err) < 0) {
		sampler_close(sampler);
		return NULL;
	}
	return sampler;
}

void sampler_after_round(struct sampler *sampler, uint64_t handled_ns)
{
	if (sampler && sampler->program)
		stack_program_after_round(sampler->program, handled_ns);
}

void sampler_disable(struct sampler *sampler)
{
	/* In reverse, so that the ring of the BPF program outlasts the events that run it. */
	for (size_t i = sampler->count; i > 0; i--)
		perf_watch_set_enabled(sampler->items[i - 1].perf, false);
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	perf_channel_close(sampler->main);
	perf_channel_close(sampler->side);
	stack_program_free(sampler->program);
	signal_copies_free(&sampler->signal_copies);
	free(sampler);
}

bool sampler_sees_signals(const struct sampler *sampler)
{
	return sampler->signals;
}
