#include <ttop/base/optional.h>

#include "backend.h"
#include "events/calls.h"
#include "events/causes.h"
#include "events/format.h"
#include "events/messages.h"
#include "proc/blocked.h"

static struct source *syscalls_alloc(struct engine *engine, const void *config)
{
	static const struct syscalls_config for_screen = { .failing_only = true };
	struct syscalls *syscalls = xnew(struct syscalls);

	syscalls->source = (struct source){ &syscalls_source_class, engine };
	syscalls->config = config ? config : &for_screen;
	syscalls->switches.failing_only = syscalls->config->failing_only;
	syscalls->switches.interactive = engine_options(engine)->interactive;
	syscalls->switches.explains =
		syscalls->switches.interactive || engine_options(engine)->explains;
	if (syscalls->switches.explains)
		syscalls->causes = causes_alloc(syscalls);
	pthread_mutex_init(&syscalls->switches_lock, NULL);
	syscalls->blocked = blocked_alloc(syscalls);
	syscalls->why = why_alloc(&syscalls->source, syscalls->config->why);
	return &syscalls->source;
}

static void syscalls_free(struct source *source)
{
	struct syscalls *syscalls = syscalls_of(source);

	for (size_t i = 0; i < ARRAY_SIZE(syscalls->errno_texts); i++)
		shared_put(syscalls->errno_texts[i]);
	causes_free(syscalls->causes);
	messages_free(syscalls->messages);
	why_free(syscalls->why);
	blocked_free(syscalls->blocked);
	catalog_free(&syscalls->catalog);
	totals_free(&syscalls->unsent);
	map_free(&syscalls->active_threads, NULL);
	buffer_free(&syscalls->text);
	pthread_mutex_destroy(&syscalls->switches_lock);
	free(syscalls);
}

#ifndef HAVE_BPF
struct backend *bpf_backend_open(struct syscalls *syscalls, bool *unavailable, struct error *err)
{
	*unavailable = true;
	error_set(err, "%s", optional_part_lacking(OPTIONAL_BPF));
	return NULL;
}
#endif

static struct backend *open_backend(struct syscalls *syscalls, struct error *err)
{
	enum syscalls_engine wanted = syscalls->config->engine;
	struct backend *backend;
	bool unavailable = false;
	struct error reason;

	if (wanted == SYSCALLS_ENGINE_PERF)
		return perf_backend_open(syscalls, err);
	backend = bpf_backend_open(syscalls, &unavailable, err);
	if (backend || !unavailable)
		return backend;
	if (wanted == SYSCALLS_ENGINE_BPF) {
		error_set(err, "%s Try --engine perf.", err->text);
		return NULL;
	}
	reason = *err;
	backend = perf_backend_open(syscalls, err);
	if (backend)
		engine_notice(syscalls->source.engine,
			      "%s Using --engine perf, which costs more and shows less.",
			      reason.text);
	return backend;
}

static void forget_entries(void *syscalls)
{
	events_forget_all(syscalls);
}

static void close_backend(struct syscalls *syscalls)
{
	struct backend *backend = syscalls->backend;

	/* Closing handles the last records, which still need their entries. */
	capture_set(syscalls->source.engine, syscalls->backend, NULL);
	backend->close(backend);
	causes_finish(syscalls->causes);
	capture_call(syscalls->source.engine, forget_entries, syscalls);
}

static int syscalls_start(struct source *source, struct error *err)
{
	struct syscalls *syscalls = syscalls_of(source);
	struct backend *backend;

	if (!syscalls->catalog.planned[0][0])
		catalog_init(&syscalls->catalog);
	backend = open_backend(syscalls, err);
	if (!backend)
		return -1;
	capture_set(syscalls->source.engine, syscalls->backend, backend);
	if (!why_start(syscalls->why, selection_list_calls(syscalls->config, &syscalls->catalog),
		       err))
		return 0;
	close_backend(syscalls);
	return -1;
}

static void syscalls_disable(struct source *source)
{
	struct syscalls *syscalls = syscalls_of(source);

	syscalls->backend->disable(syscalls->backend);
	blocked_finish(syscalls->blocked);
}

static void syscalls_stop(struct source *source)
{
	why_stop(syscalls_of(source)->why);
	close_backend(syscalls_of(source));
}

static void syscalls_after_round(struct source *source, uint64_t handled_ns)
{
	struct syscalls *syscalls = syscalls_of(source);
	struct backend *backend = syscalls->backend;

	if (!backend)
		return;
	if (backend->after_round)
		backend->after_round(backend, handled_ns);
	causes_after_round(syscalls->causes);
	why_after_round(syscalls->why);
	blocked_after_round(syscalls->blocked, handled_ns);
}

static void syscalls_thread_changed(struct source *source, enum thread_change change,
				    struct thread *thread, struct thread *parent, uint64_t time_ns)
{
	struct syscalls *syscalls = syscalls_of(source);

	if (!syscalls->backend)
		return;
	if (change == THREAD_EXITED)
		events_forget_thread(syscalls, thread_tid(thread));
	if ((change == THREAD_EXITED || change == THREAD_DETACHED) &&
	    syscalls->backend->forget_thread)
		syscalls->backend->forget_thread(syscalls->backend, thread_tid(thread));
}

/* What narrows the calls, so that a diff can tell whether two recordings chose alike. */
static void syscalls_describe(struct source *source, struct buffer *out)
{
	const struct syscalls_config *config = syscalls_of(source)->config;

	vector_for_each(term, &config->calls)
		buffer_printf(out, "%s-e %s", out->length ? " " : "", *term);
	vector_for_each(term, &config->errnos)
		buffer_printf(out, "%s--errno %s", out->length ? " " : "", *term);
	if (config->min_duration_ns) {
		buffer_printf(out, "%s--duration ", out->length ? " " : "");
		buffer_add_fixed(out, config->min_duration_ns, 6, 0);
	}
}

const struct source_class syscalls_source_class = {
	.id = SOURCE_SYSCALLS,
	.name = "syscalls",
	.kind_with_args = "syscall",
	.alloc = syscalls_alloc,
	.free = syscalls_free,
	.start = syscalls_start,
	.disable = syscalls_disable,
	.stop = syscalls_stop,
	.describe = syscalls_describe,
	.after_round = syscalls_after_round,
	.thread_changed = syscalls_thread_changed,
	.format_text = syscalls_format_text,
	.format_summary = syscalls_format_summary,
};

static void apply_switches(void *context)
{
	struct syscalls *syscalls = context;

	if (!syscalls->backend)
		return;
	syscalls_update_rules(syscalls);
	syscalls->backend->apply_rules(syscalls->backend);
}

bool syscalls_failing_only(struct source *source)
{
	return syscalls_switches(syscalls_of(source)).failing_only;
}

void syscalls_set_failing_only(struct source *source, bool failing_only)
{
	struct syscalls *syscalls = syscalls_of(source);

	pthread_mutex_lock(&syscalls->switches_lock);
	syscalls->switches.failing_only = failing_only;
	pthread_mutex_unlock(&syscalls->switches_lock);
	engine_post(source->engine, apply_switches, syscalls);
}

bool syscalls_narrowed(struct source *source)
{
	const struct syscalls_config *config = syscalls_of(source)->config;

	return config->calls.count || config->errnos.count || config->min_duration_ns;
}

struct why *syscalls_why(struct source *source)
{
	return syscalls_of(source)->why;
}

uint64_t syscalls_routine_hidden(struct source *source)
{
	return syscalls_of(source)->routine_hidden;
}

void syscalls_send_routine(struct source *source, bool all, const struct id_list *errnos)
{
	struct syscalls *syscalls = syscalls_of(source);
	struct errno_set *sent = &syscalls->switches.routine_sent;

	pthread_mutex_lock(&syscalls->switches_lock);
	memset(sent, all ? 0xff : 0, sizeof(*sent));
	if (!all)
		vector_for_each(error, errnos)
			errno_set_add(sent, *error & HIGHEST_ERRNO);
	pthread_mutex_unlock(&syscalls->switches_lock);
	engine_post(source->engine, apply_switches, syscalls);
}
