/* The engine's life, and the state that its threads share. */
#include <semaphore.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/units.h>
#include <ttop/callchain/symbols.h>
#include <ttop/event/filter.h>
#include <ttop/process/console.h>
#include <unistd.h>

#include "engine_private.h"

#define DEFAULT_HISTORY_BYTES (128 * MIB)
#define LARGEST_DEFAULT_RING (16 * MIB)
#define SMALLEST_DEFAULT_RING (512 * KIB)
#define DEFAULT_RINGS_TOTAL (128 * MIB)
#define MAX_WAITING_NOTICES 256

struct call {
	job_function *job;
	void *context;
	sem_t done;
};

void engine_note_change(struct engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	engine->changes++;
	pthread_mutex_unlock(&engine->lock);
	pthread_cond_broadcast(&engine->changed);
}

uint64_t engine_wait_for_change(struct engine *engine, uint64_t seen, uint64_t deadline_ns)
{
	pthread_mutex_lock(&engine->lock);
	if (engine->changes == seen)
		condition_wait_until(&engine->changed, &engine->lock, deadline_ns);
	seen = engine->changes;
	pthread_mutex_unlock(&engine->lock);
	return seen;
}

static void after_round(void *context, uint64_t handled_ns)
{
	struct engine *engine = context;

	for (struct source_slot *slot = engine->slots; slot < engine->slots + SOURCE_COUNT;
	     slot++) {
		if (slot->hooked && slot->source->class->after_round)
			slot->source->class->after_round(slot->source, handled_ns);
		if (slot->unstored && store_has_room(engine->store))
			source_settle_unstored(slot);
	}
	store_publish(engine->store);
	intern_collect(&engine->strings);
	intern_collect(&engine->stacks);
	threads_reap(engine->threads, handled_ns);
	symbols_collect(engine->symbols);
	if (engine->has_news)
		engine_note_change(engine);
	engine->has_news = false;
	engine_watch_target(engine, handled_ns);
}

static void on_thread_change(void *context, enum thread_change change, struct thread *thread,
			     struct thread *parent, uint64_t time_ns)
{
	struct engine *engine = context;

	for (struct source_slot *slot = engine->slots; slot < engine->slots + SOURCE_COUNT; slot++)
		if (slot->hooked && slot->source->class->thread_changed)
			slot->source->class->thread_changed(slot->source, change, thread, parent,
							    time_ns);
}

static void on_named(void *context)
{
	engine_note_change(context);
}

static void on_symbols_notice(void *context, const char *text)
{
	engine_notice(context, "%s", text);
}

static void add_source(struct engine *engine, enum source_id id)
{
	static const struct field gap_fields[] = {
		{ .name = "count", .slot = GAP_COUNT },
		{ .name = "remedy", .slot = GAP_REMEDY },
	};
	const struct source_class *class = engine->options.classes[id];
	struct source_slot *slot = &engine->slots[id];

	slot->gap_type = engine_add_type(engine, &(struct event_type){
							 .source = class,
							 .kind = "lost",
							 .fields = gap_fields,
							 .field_count = ARRAY_SIZE(gap_fields),
						 });
	slot->source = class->alloc(engine, engine->options.configs[id]);
	slot->source->class = class;
	slot->source->engine = engine;
}

struct engine *engine_alloc(const struct engine_options *options, struct error *err)
{
	struct engine *engine = xnew(struct engine);

	engine->options = *options;
	engine->options.max_stack = MIN(options->max_stack, STACK_MAX_FRAMES);
	if (!options->history_bytes)
		engine->options.history_bytes = DEFAULT_HISTORY_BYTES;
	engine->own_pid = getpid();
	engine->child.gate_fd = engine->command_stream.fd = -1;
	engine->status.exit_status = -1;
	pthread_mutex_init(&engine->lock, NULL);
	condition_init(&engine->changed);
	engine->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	trace_info_init(&engine->info);
	engine->info.clock = options->clock;
	engine->info.callchains = options->max_stack;
	snprintf(engine->info.command_line, sizeof(engine->info.command_line), "%s",
		 options->command_line ? options->command_line : "");

	/* Attaching takes a descriptor for each thread and CPU. */
	getrlimit(RLIMIT_NOFILE, &engine->open_files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ engine->open_files.rlim_max, engine->open_files.rlim_max });

	engine->store = store_alloc(engine->options.history_bytes);
	engine->symbols = symbols_alloc(&(struct symbols_options){
		.debuginfod = options->debuginfod,
		.vmlinux = options->vmlinux,
		.on_named = on_named,
		.on_notice = on_symbols_notice,
		.context = engine,
	});
	engine->threads = threads_alloc(engine->symbols, on_thread_change, engine);
	engine->frames = xcalloc(engine->options.max_stack, sizeof(*engine->frames));
	engine->control = worker_alloc("ttop-control");
	engine->loop = loop_alloc(&(struct loop_hooks){ after_round, engine }, err);
	if (!engine->loop) {
		engine_free(engine);
		return NULL;
	}
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (options->classes[id])
			add_source(engine, id);
	return engine;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	if (engine->loop)
		engine_stop(engine);
	worker_free(engine->control);
	for (enum source_id id = SOURCE_COUNT; id-- > 0;)
		if (engine->slots[id].source)
			engine->slots[id].source->class->free(engine->slots[id].source);
	loop_free(engine->loop);
	console_free(engine->console);
	store_free(engine->store);
	intern_free(&engine->strings);
	intern_free(&engine->stacks);
	threads_free(engine->threads);
	symbols_free(engine->symbols);
	vector_for_each(type, &engine->types)
		event_type_free(*type);
	vector_free(&engine->types);
	vector_free(&engine->online_cpus);
	name_list_free(&engine->notices);
	target_free(&engine->target);
	close(engine->wake_fd);
	free(engine->frames);
	free(engine);
}

void engine_post(struct engine *engine, job_function *job, void *context)
{
	worker_post(engine->control, job, context);
}

static void run_call(void *context)
{
	struct call *call = context;

	call->job(call->context);
	sem_post(&call->done);
}

void engine_call(struct engine *engine, job_function *job, void *context)
{
	struct call call = { .job = job, .context = context };

	sem_init(&call.done, 0, 0);
	engine_post(engine, run_call, &call);
	while (sem_wait(&call.done))
		;
}

const struct engine_options *engine_options(const struct engine *engine)
{
	return &engine->options;
}

struct source *engine_source(struct engine *engine, enum source_id id)
{
	return engine->slots[id].source;
}

struct store *engine_store(struct engine *engine)
{
	return engine->store;
}

struct loop *engine_loop(struct engine *engine)
{
	return engine->loop;
}

struct threads *engine_threads(struct engine *engine)
{
	return engine->threads;
}

struct symbols *engine_symbols(struct engine *engine)
{
	return engine->symbols;
}

int engine_wake_fd(const struct engine *engine)
{
	return engine->wake_fd;
}

size_t engine_ring_bytes(const struct engine *engine)
{
	size_t bytes = LARGEST_DEFAULT_RING;

	while (bytes > SMALLEST_DEFAULT_RING &&
	       bytes * engine->online_cpus.count > DEFAULT_RINGS_TOTAL)
		bytes /= 2;
	return engine->options.ring_bytes ? engine->options.ring_bytes : bytes;
}

/* Yields @expression, read with the engine's lock held. */
#define LOCKED(engine, expression)                     \
	({                                             \
		pthread_mutex_lock(&(engine)->lock);   \
		__auto_type read_ = (expression);      \
		pthread_mutex_unlock(&(engine)->lock); \
		read_;                                 \
	})

struct console *engine_console(struct engine *engine)
{
	return LOCKED(engine, engine->console);
}

struct trace_info engine_info(struct engine *engine)
{
	return LOCKED(engine, engine->info);
}

struct target engine_copy_target(struct engine *engine)
{
	return LOCKED(engine, target_copy(&engine->target));
}

struct engine_status engine_status(struct engine *engine)
{
	struct engine_status status = LOCKED(engine, engine->status);

	status.command = engine->child.pid;
	return status;
}

struct source_status engine_source_status(struct engine *engine, enum source_id id)
{
	const struct source_slot *slot = &engine->slots[id];
	struct source_status status =
		LOCKED(engine, ((struct source_status){ slot->state, slot->failure }));

	status.totals = store_totals(engine->store, id);
	status.totals.filtered = slot->filtered;
	return status;
}

uint64_t engine_time(struct engine *engine)
{
	struct engine_status status = engine_status(engine);

	if (!status.ended && !status.recorded)
		return monotonic_ns();

	uint64_t start_ns = LOCKED(engine, engine->info.start_ns), last_ns = engine->last_event_ns;

	return MAX(start_ns, last_ns);
}

void engine_set_status(struct engine *engine, bool ended, int exit_status)
{
	pthread_mutex_lock(&engine->lock);
	engine->status.ended = ended;
	engine->status.exit_status = exit_status;
	pthread_mutex_unlock(&engine->lock);
	eventfd_write(engine->wake_fd, 1);
	engine_note_change(engine);
}

void engine_set_source_state(struct engine *engine, enum source_id id, enum source_state state,
			     const struct error *failure)
{
	pthread_mutex_lock(&engine->lock);
	engine->slots[id].state = state;
	if (failure)
		engine->slots[id].failure = *failure;
	pthread_mutex_unlock(&engine->lock);
	eventfd_write(engine->wake_fd, 1);
}

const struct event_type *engine_add_type(struct engine *engine, const struct event_type *model)
{
	pthread_mutex_lock(&engine->lock);

	struct event_type *type = event_type_copy(model, (uint32_t)engine->types.count);

	vector_push(&engine->types, type);
	pthread_mutex_unlock(&engine->lock);
	return type;
}

void engine_list_fields(struct engine *engine, struct name_list *names)
{
	struct map listed = { 0 };

	filter_list_common_fields(names);
	vector_for_each(name, names)
		map_put(&listed, hash_text(*name), engine);
	pthread_mutex_lock(&engine->lock);
	vector_for_each(type, &engine->types)
		for (size_t i = 0; i < (*type)->field_count; i++)
			if (!map_put(&listed, hash_text((*type)->fields[i].name), engine))
				name_list_add(names, (*type)->fields[i].name);
	pthread_mutex_unlock(&engine->lock);
	map_free(&listed, NULL);
}

void engine_notice(struct engine *engine, const char *format, ...)
{
	struct buffer text = { 0 };
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	pthread_mutex_lock(&engine->lock);
	if (engine->notices.count < MAX_WAITING_NOTICES)
		vector_push(&engine->notices, buffer_take(&text));
	eventfd_write(engine->wake_fd, 1);
	pthread_mutex_unlock(&engine->lock);
	buffer_free(&text);
}

void engine_fail(struct engine *engine, const struct error *err)
{
	pthread_mutex_lock(&engine->lock);
	engine->status.failed = true;
	pthread_mutex_unlock(&engine->lock);
	engine_notice(engine, "%s", err->text);
}

char *engine_take_notice(struct engine *engine)
{
	char *notice = NULL;

	pthread_mutex_lock(&engine->lock);
	if (engine->notices.count) {
		notice = engine->notices.items[0];
		vector_remove(&engine->notices, 0, 1);
	} else {
		eventfd_read(engine->wake_fd, &(eventfd_t){ 0 });
	}
	pthread_mutex_unlock(&engine->lock);
	return notice;
}

void engine_start_recorded(struct engine *engine, const struct trace_info *info)
{
	pthread_mutex_lock(&engine->lock);
	engine->info = *info;
	if (engine->options.clock)
		engine->info.clock = engine->options.clock;
	engine->status.recorded = true;
	pthread_mutex_unlock(&engine->lock);
}
