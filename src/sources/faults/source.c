#include <ttop/base/units.h>
#include <ttop/callchain/symbols.h>
#include <ttop/engine/for_sources.h>

#include "capture/sampler.h"
#include "capture/tracker.h"
#include "event/describe.h"
#include "event/text.h"
#include "event/unpack.h"

/* How long a fault waits for its names before it goes out without them. */
#define SCREEN_TIMEOUT_NS (2 * NS_PER_S)
#define BATCH_TIMEOUT_NS (60 * NS_PER_S)

struct faults {
	struct source source;
	struct faults_config config;
	struct sampler *sampler;
	struct tracker tracker;
	struct name_queue queue;
	struct describer describer;
};

static struct faults *faults_of(struct source *source)
{
	return container_of(source, struct faults, source);
}

static void on_fault(void *context, struct thread *thread, const struct fault *fault)
{
	struct faults *faults = context;
	struct partial_event partial;

	describe_fault(&faults->describer, thread, fault, &partial);
	name_queue_add(&faults->queue, &partial);
}

static void on_step(void *context, struct thread *thread, const struct fault_step *step)
{
	tracker_step(&((struct faults *)context)->tracker, thread, step);
}

static struct source *faults_alloc(struct engine *engine, const void *config)
{
	struct faults *faults = xnew(struct faults);

	faults->source = (struct source){ &faults_source_class, engine };
	if (config)
		faults->config = *(const struct faults_config *)config;
	faults->tracker = (struct tracker){ &faults->source, on_fault, faults };
	faults->queue.source = &faults->source;
	describer_init(&faults->describer, &faults->source, &faults->config);
	/* Faults and crashes are named even without callchains. */
	if (config || engine_options(engine)->interactive)
		symbols_want_user_code(engine_symbols(engine));
	return &faults->source;
}

static void faults_free(struct source *source)
{
	struct faults *faults = faults_of(source);

	describer_free(&faults->describer);
	free(faults);
}

static void release_ready(struct faults *faults)
{
	uint64_t timeout = engine_options(faults->source.engine)->interactive ? SCREEN_TIMEOUT_NS :
										BATCH_TIMEOUT_NS;

	name_queue_release(&faults->queue, timeout);
}

static void finish_tracking(void *context)
{
	struct faults *faults = context;

	tracker_finish(&faults->tracker);
	memory_cache_clear(&faults->describer.memory);
	places_forget(&faults->describer.places);
}

struct release {
	struct faults *faults;
	size_t before, after; /* how many faults wait */
};

static void release_and_count(void *context)
{
	struct release *release = context;

	release->before = release->faults->queue.count;
	release_ready(release->faults);
	release->after = release->faults->queue.count;
}

static void faults_stop(struct source *source)
{
	struct faults *faults = faults_of(source);
	struct sampler *sampler = faults->sampler;
	struct release release = { faults };
	uint64_t changes = 0;

	capture_set(source->engine, faults->sampler, NULL);
	sampler_close(sampler);
	capture_call(source->engine, finish_tracking, faults);
	do {
		capture_call(source->engine, release_and_count, &release);
		capture_flush(source->engine);
		if (release.after && release.after == release.before)
			changes = engine_wait_for_change(source->engine, changes,
							 monotonic_ns() + 10 * NS_PER_MS);
	} while (release.after);
}

static int start_sampling(struct faults *faults, bool crashes_only, struct error *err)
{
	struct engine *engine = faults->source.engine;
	struct sampler_options options = { &faults->source, faults->config, crashes_only, on_step,
					   faults };
	pid_t command = engine_waiting_command(engine) ?: engine_status(engine).command;
	bool sees_every_end =
		crashes_only || !(faults->config.major_only || faults->config.minor_only);

	capture_set(engine, faults->tracker.crashes_only, crashes_only);
	capture_set(engine, faults->sampler, sampler_open(&options, err));
	if (!faults->sampler) {
		faults_stop(&faults->source);
		return -1;
	}
	capture_set(engine, faults->tracker.command_pid,
		    sees_every_end && !sampler_sees_signals(faults->sampler) ? command : 0);
	return 0;
}

static int faults_start(struct source *source, struct error *err)
{
	return start_sampling(faults_of(source), false, err);
}

static int faults_watch_while_off(struct source *source, struct error *err)
{
	return start_sampling(faults_of(source), true, err);
}

static void faults_disable(struct source *source)
{
	sampler_disable(faults_of(source)->sampler);
}

static void faults_describe(struct source *source, struct buffer *out)
{
	const struct faults_config *config = &faults_of(source)->config;

	if (config->major_only || config->minor_only)
		buffer_add_text(out, config->major_only ? "major " : "minor ");
	buffer_add_text(out, "page faults");
	if (config->exclude_user || config->exclude_kernel)
		buffer_add_text(out, config->exclude_user ? " in the kernel" : " in user mode");
}

static void faults_after_round(struct source *source, uint64_t handled_ns)
{
	sampler_after_round(faults_of(source)->sampler, handled_ns);
	tracker_sweep(&faults_of(source)->tracker, handled_ns);
	release_ready(faults_of(source));
	places_forget(&faults_of(source)->describer.places);
}

static void faults_thread_changed(struct source *source, enum thread_change change,
				  struct thread *thread, struct thread *parent, uint64_t time_ns)
{
	struct faults *faults = faults_of(source);

	if (change != THREAD_FORKED)
		tracker_end_thread(&faults->tracker, thread, change == THREAD_EXITED);
	if (change == THREAD_EXECUTED)
		memory_note_exec(&faults->describer.memory, thread_pid(thread));
	else if (change == THREAD_EXITED && thread_tid(thread) == thread_pid(thread))
		memory_note_exit(&faults->describer.memory, thread_pid(thread));
}

enum fault_stack_state fault_stack_copy(struct source *source, const struct event *event,
					struct fault_stack *out)
{
	struct value memory = event_value(event, FAULT_STACK_MEMORY);
	struct buffer packed = { 0 };
	bool kept;

	if (memory.kind == VALUE_BYTES &&
	    fault_unpack_stack(memory.as.string->text, memory.as.string->length, out))
		return FAULT_STACK_KEPT;
	if (memory.kind != VALUE_UNSIGNED || engine_status(source->engine).recorded)
		return FAULT_STACK_NOT_KEPT;
	kept = stack_log_read(&faults_of(source)->describer.stacks, memory.as.number, &packed);
	kept = kept && fault_unpack_stack(packed.data, packed.length, out);
	buffer_free(&packed);
	return kept ? FAULT_STACK_KEPT : FAULT_STACK_DROPPED;
}

const struct source_class faults_source_class = {
	.id = SOURCE_FAULTS,
	.name = "faults",
	.alloc = faults_alloc,
	.free = faults_free,
	.start = faults_start,
	.disable = faults_disable,
	.stop = faults_stop,
	.watch_while_off = faults_watch_while_off,
	.unwatch = faults_stop,
	.describe = faults_describe,
	.after_round = faults_after_round,
	.thread_changed = faults_thread_changed,
	.format_text = fault_format_text,
	.stack_indent = FAULT_TEXT_INDENT,
	.format_summary = fault_format_summary,
};
