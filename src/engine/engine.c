/* Makes the engine's parts, joins them, and frees them. */
#include <ttop/base/units.h>
#include <ttop/callchain/symbols.h>
#include <ttop/engine/engine.h>
#include <ttop/engine/notices.h>
#include <ttop/event/store.h>

#include "engine_private.h"
#include "loop.h"

#define JVM_STARTUP_NS (30 * NS_PER_S)

static void after_round(void *context, uint64_t handled_ns)
{
	struct engine *engine = context;

	source_slots_after_round(engine, handled_ns);
	emission_publish(engine, false);
	interning_collect(engine->interning);
	threads_reap(engine->threads, handled_ns);

	uint64_t unwound_ns = backlog_end_round(engine->backlog, handled_ns);
	uint64_t held_ns = emission_oldest_held(engine);

	symbols_collect(engine->symbols, unwound_ns);
	status_set_complete(engine, MIN(unwound_ns, held_ns),
			    unwound_ns < handled_ns || held_ns != UINT64_MAX);
	reattachment_after_round(engine);
	control_after_round(engine, handled_ns);
}

static void on_named(void *context)
{
	status_note_change(context);
}

static void on_loaded(void *context)
{
	loop_wake(((struct engine *)context)->loop);
}

/* A program that cannot start often ends within milliseconds of the failure that tells why. */
static void on_jvm(void *context)
{
	loop_hurry(((struct engine *)context)->loop, JVM_STARTUP_NS);
}

static void on_symbols_notice(void *context, const char *text)
{
	engine_notice(context, "%s", text);
}

struct engine *engine_alloc(const struct engine_options *options, struct error *err)
{
	struct engine *engine = xnew(struct engine);

	engine->attachment = attachment_alloc();
	engine->command = command_run_alloc();
	engine->loop = loop_alloc(&(struct loop_hooks){ after_round, engine }, err);
	if (!engine->loop) {
		free(engine->attachment);
		free(engine);
		return NULL;
	}
	engine->options = options_complete(options);
	engine->notices = notices_alloc();
	engine->status = status_alloc(engine->options);
	engine->store = store_alloc(engine->options->history_bytes);
	engine->symbols = symbols_alloc(&(struct symbols_options){
		.debuginfod = options->debuginfod,
		.vmlinux = options->vmlinux,
		.on_named = on_named,
		.on_loaded = on_loaded,
		.on_jvm = on_jvm,
		.on_notice = on_symbols_notice,
		.context = engine,
	});
	if (options->max_stack)
		symbols_want_user_code(engine->symbols);
	engine->threads =
		threads_alloc(symbols_files(engine->symbols), source_slots_thread_changed, engine);
	engine->types = event_types_alloc();
	engine->interning = interning_alloc();
	engine->backlog = backlog_alloc(engine->options->max_stack);
	engine->target = current_target_alloc();
	engine->emission = emission_alloc(engine);
	engine->reattachment = reattachment_alloc();
	engine->control = control_alloc();
	engine->control_thread = worker_alloc("ttop-control");
	engine->slots = source_slots_alloc(engine);
	loop_start(engine->loop);
	return engine;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	engine_stop(engine);
	loop_stop(engine->loop);
	worker_free(engine->control_thread);
	source_slots_free(engine->slots);
	backlog_free(engine->backlog);
	store_free(engine->store);
	interning_free(engine->interning);
	threads_free(engine->threads);
	symbols_free(engine->symbols);
	loop_free(engine->loop);
	control_free(engine->control);
	free(engine->attachment);
	free(engine->command);
	reattachment_free(engine->reattachment);
	free(engine->emission);
	current_target_free(engine->target);
	event_types_free(engine->types);
	status_free(engine->status);
	notices_free(engine->notices);
	free(engine->options);
	free(engine);
}
