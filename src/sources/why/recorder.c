#include "recorder.h"

#include "returns.h"

#include <ctype.h>
#include <ttop/base/map.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/engine/for_sources.h>
#include <ttop/engine/ftrace_channel.h>
#include <ttop/kernel/cleanup.h>

/* The kernel scans all its functions for each pattern. Beyond this many, all calls are traced. */
#define MAX_PATTERNS 32
/* A call that has ended is kept for at least this long, for its event to come. */
#define CALL_LIFE_NS (10 * NS_PER_S)
#define EVERY_CALL "__*_sys_*"
/* Locks, clocks and the scheduler's arithmetic return numbers, but never an errno. */
#define BUSY_HELPERS                                                                    \
	"_raw_spin_lock* _raw_read_lock* _raw_write_lock* ktime_get* hrtimer_forward* " \
	"__hrtimer_* tick_* sched_clock* pick_next_* pick_task_* __cond_resched* "      \
	"__update_load_* idle_cpu* rcu_* __calc_delta*"

struct recorder {
	struct engine *engine;
	struct kernel_code *code;
	struct tracing *tracing;
	struct ftrace_instance *top;
	struct ftrace_channel *channel;
	struct perf_channel *returns; /* NULL if @lack says why */
	struct error lack;
	int entry_type, exit_type;
	struct trace_field entry_function, exit_function;

	/* In capture. */
	struct map calls; /* by thread */
	uint64_t swept_ns;
	struct ftrace_overload overload;
	bool has_seen_value, has_lost, overloaded;
};

void recorder_forget(struct recorder *recorder, pid_t tid)
{
	call_destroy(map_remove(&recorder->calls, tid));
}

static bool on_entry(struct recorder *recorder, struct call *call,
		     const struct ftrace_record *record)
{
	struct kernel_function *function = kernel_code_entered(
		recorder->code, ftrace_record_field(record, recorder->entry_function));

	if (function->traits & CODE_SYSCALL && !call) {
		call = xnew(struct call);
		call->sees_values = recorder->returns;
		map_put(&recorder->calls, record->tid, call);
	}
	if (function->traits & CODE_SYSCALL && !call_is_open(call))
		call_restart(call);
	else if (!call || !call->frames.count)
		return true;
	return !(function->traits & CODE_THREAD_END) &&
	       call_enter(call, function, record->context != FTRACE_IN_TASK);
}

static bool on_leaving(struct recorder *recorder, struct call *call,
		       const struct ftrace_record *record)
{
	uint64_t address = ftrace_record_field(record, recorder->exit_function);

	return !call || !call->frames.count ||
	       call_leave(call, kernel_code_entered(recorder->code, address));
}

static void on_record(void *context, const struct ftrace_record *record)
{
	struct recorder *recorder = context;

	/* A thread's end is seen only if it lies within a call that is traced. */
	if (record->time_ns > recorder->swept_ns + CALL_LIFE_NS) {
		calls_forget_ended(&recorder->calls, recorder->swept_ns);
		recorder->swept_ns = record->time_ns;
	}

	struct call *call = map_get(&recorder->calls, record->tid);

	if (call)
		call->latest_ns = record->time_ns;
	if ((record->type == recorder->entry_type && !on_entry(recorder, call, record)) ||
	    (record->type == recorder->exit_type && !on_leaving(recorder, call, record)))
		recorder_forget(recorder, record->tid);
}

static void on_return(void *context, void *tag, const struct perf_sample *sample)
{
	struct recorder *recorder = context;
	struct call *call = map_get(&recorder->calls, sample->tid);
	struct kernel_function *function = call ? call_leaving(call) : NULL;

	if (!function || !sample->registers)
		return;

	uint64_t value = sample->registers[RETURN_VALUE];
	uint64_t address = sample->registers[RETURN_ADDRESS];
	/* A call is never a function's last instruction if it returns, so this needs no - 1. */
	struct kernel_function *caller = kernel_code_at(recorder->code, address);

	recorder->has_seen_value = true;
	if (value_is_like_errno(value))
		kernel_code_examine(recorder->code, function);
	if (value_is_like_errno(value) && caller)
		kernel_code_examine(recorder->code, caller);
	if (!call_return(call, &(struct call_return){ value, address, caller }))
		recorder_forget(recorder, sample->tid);
}

/* Any call in progress may have lost a part. */
static void on_lost(void *context, uint64_t time_ns, int cpu, uint64_t count)
{
	struct recorder *recorder = context;

	map_free(&recorder->calls, call_destroy);
	recorder->has_lost = true;
	recorder->overloaded |= ftrace_overload_note_loss(&recorder->overload);
}

/* The part of a call's name that its functions have too: umount2 is __x64_sys_umount. */
static char *stem_of(const char *name)
{
	name += strspn(name, "_");

	size_t length = strlen(name);

	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return xstrndup(name, length);
}

/* The tracer records only what runs inside these. A pattern that matches nothing is refused. */
static int choose_calls(struct recorder *recorder, const struct name_list *calls, struct error *err)
{
	static const char file[] = "set_graph_function";
	bool chosen = false;

	for (size_t i = 0; calls->count <= MAX_PATTERNS && i < calls->count; i++) {
		char *stem = stem_of(calls->items[i]), *pattern = xasprintf(EVERY_CALL "%s*", stem);

		chosen |= !ftrace_instance_append(recorder->top, file, pattern, NULL, err);
		free(pattern);
		free(stem);
	}
	return chosen ? 0 : ftrace_instance_append(recorder->top, file, EVERY_CALL, NULL, err);
}

/*
 * Most of what runs cannot fail, and every process pays for each traced function. They are given
 * by their places in the kernel's list, since it would search that for each name.
 */
static int skip_infallible(struct recorder *recorder, struct error *err)
{
	struct buffer list = { 0 }, places = { 0 };
	size_t place = 0;

	tracing_read(recorder->tracing, &list, "available_filter_functions");
	for (char *rest = list.data, *name; (name = strsep(&rest, "\n")) && *name;) {
		place++;
		if (!strchr(name, '[') && strcmp(name, "do_exit") != 0 &&
		    (matches_any(name, BUSY_HELPERS) ||
		     !kernel_code_may_fail(recorder->code, name)))
			buffer_printf(&places, "%zu ", place);
	}

	int result = places.length ? ftrace_instance_append(recorder->top, "set_ftrace_notrace",
							    buffer_text(&places), NULL, err) :
				     0;

	buffer_free(&list);
	buffer_free(&places);
	return result;
}

static int find_function_field(struct recorder *recorder, const char *event,
			       struct trace_field *field, struct error *err)
{
	const struct trace_field_request fields[] = { { "func", field }, { NULL } };

	return tracing_find_fields(recorder->tracing, "ftrace", event, fields, err);
}

/*
 * Only the top level can confine function_graph to some calls and keep it out of interrupts, such
 * as the breakpoint's own.
 */
static int prepare_tracer(struct recorder *recorder, const struct name_list *calls,
			  struct error *err)
{
	recorder->tracing = tracing_open(err);
	if (!recorder->tracing || tracing_require(recorder->tracing, TRACING_FUNCTIONS, err) ||
	    tracing_require(recorder->tracing, TRACING_FUNCTION_GRAPH, err))
		return -1;
	recorder->entry_type =
		find_function_field(recorder, "funcgraph_entry", &recorder->entry_function, err);
	recorder->exit_type =
		find_function_field(recorder, "funcgraph_exit", &recorder->exit_function, err);
	if (recorder->entry_type < 0 || recorder->exit_type < 0)
		return -1;
	cleanup_leftovers(recorder->tracing);
	recorder->top = ftrace_instance_borrow_top(recorder->tracing, err);
	if (!recorder->top)
		return error_set(err, "%s. Try again when it is free.", err->text);
	return ftrace_instance_set(recorder->top, "options/funcgraph-irqs", "0", err) ?:
		       choose_calls(recorder, calls, err);
}

struct recorder *recorder_open(struct source *source, struct kernel_code *code,
			       const struct name_list *calls, const struct id_list *tids,
			       bool every_function, struct error *err)
{
	struct recorder *recorder = xnew(struct recorder);
	struct perf_channel_options rings = { .context = recorder,
					      .on_sample = on_return,
					      .on_lost = on_lost,
					      .ignore_cpu_list = true };
	struct ftrace_channel_options pipes = {
		.source = source,
		.scope = FTRACE_SCOPE_FUNCTIONS,
		.tracer = "function_graph",
		.tids = tids,
		.before_exec = true,
		.ignore_cpu_list = true,
		.context = recorder,
		.on_record = on_record,
		.on_lost = on_lost,
	};

	recorder->engine = source->engine;
	recorder->code = code;
	if (!prepare_tracer(recorder, calls, err)) {
		recorder->returns = returns_open(source->engine, kernel_code_symbols(code), &rings,
						 &recorder->lack);
		if (every_function || !recorder->returns || !skip_infallible(recorder, err))
			recorder->channel = ftrace_channel_open(recorder->top, &pipes, err);
	}
	if (recorder->channel)
		return recorder;
	recorder_close(recorder);
	return NULL;
}

int recorder_enable(struct recorder *recorder, struct error *err)
{
	return ftrace_channel_enable(recorder->channel, err);
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	ftrace_channel_close(recorder->channel);
	perf_channel_close(recorder->returns);
	ftrace_instance_destroy(recorder->top);
	tracing_close(recorder->tracing);
	map_free(&recorder->calls, call_destroy);
	free(recorder);
}

int recorder_follow(struct recorder *recorder, const struct id_list *tids, struct error *err)
{
	return ftrace_channel_add_tids(recorder->channel, tids, err);
}

const char *recorder_lack(const struct recorder *recorder)
{
	if (!recorder->returns)
		return recorder->lack.text;
	if (!recorder->has_seen_value && !recorder->has_lost)
		return "hardware breakpoints do not fire on this machine";
	return NULL;
}

/* A call that seccomp refuses runs no function of its own, so the latest may be an earlier one. */
const struct call *recorder_call(struct recorder *recorder, pid_t tid, const char *name)
{
	const struct call *call = map_get(&recorder->calls, tid);
	char *stem = stem_of(name);
	bool is_it = call && call->entered.count && !call_is_open(call) &&
		     strstr(call->entered.items[0]->name, stem);

	free(stem);
	return is_it ? call : NULL;
}

bool recorder_has_lost(const struct recorder *recorder)
{
	return recorder->has_lost;
}

bool recorder_overloaded(const struct recorder *recorder)
{
	return recorder->overloaded;
}
