#include "recorder.h"

#include "edge_record.h"
#include "edges.h"

#include <ttop/base/map.h>
#include <ttop/base/units.h>
#include <ttop/engine/for_sources.h>
#include <ttop/engine/ftrace_channel.h>
#include <ttop/kernel/cleanup.h>

/* A longer call is not explained. */
#define MAX_STEPS 65536
/* What a thread may keep allocated between calls. */
#define RESTING_STEPS 1024

struct recorder {
	struct engine *engine;
	struct kernel_code *code;
	struct tracing *tracing;
	struct ftrace_instance *instance;
	struct ftrace_channel *channel;
	struct ftrace_function_layout layout;
	struct edge_probes *probes;

	/* In capture. */
	struct map calls; /* by thread */
	struct ftrace_overload overload;
	bool overloaded;
	struct error lack;
};

static void free_call(void *object)
{
	struct call *call = object;

	if (!call)
		return;
	vector_free(&call->steps);
	vector_free(&call->edges);
	free(call);
}

void recorder_forget(struct recorder *recorder, pid_t tid)
{
	free_call(map_remove(&recorder->calls, tid));
}

static struct call *call_of(struct recorder *recorder, pid_t tid)
{
	struct call *call = map_get(&recorder->calls, tid);

	if (!call) {
		call = xnew(struct call);
		map_put(&recorder->calls, tid, call);
	}
	return call;
}

static struct call *begin_call(struct recorder *recorder, const struct ftrace_record *record,
			       struct kernel_function *entry_point)
{
	struct call *call = call_of(recorder, record->tid);
	const struct call_edge *last =
		call->edges.count ? &call->edges.items[call->edges.count - 1] : NULL;
	/* The probe on the entry point can run before the tracer. */
	bool entered = last && !last->is_return && last->function == entry_point;

	if (call->steps.capacity > RESTING_STEPS) {
		vector_free(&call->steps);
		vector_free(&call->edges);
	}
	call->steps.count = call->edges.count = 0;
	if (entered)
		vector_push(&call->edges, (struct call_edge){ entry_point });
	call->start_ns = record->time_ns;
	call->open = true;
	return call;
}

static void on_step(void *context, const struct ftrace_record *record)
{
	struct recorder *recorder = context;
	uint64_t ip = ftrace_record_field(record, recorder->layout.ip);
	uint64_t parent_ip = ftrace_record_field(record, recorder->layout.parent_ip);

	if (record->context != FTRACE_IN_TASK || !ip)
		return;

	struct call_step step = { kernel_code_at(recorder->code, ip),
				  kernel_code_at(recorder->code, parent_ip - 1) };
	struct call *call = map_get(&recorder->calls, record->tid);
	bool open = call && call->open;

	if (!step.function)
		return;

	unsigned int traits = step.function->traits;

	step.function->traced_at = ip;
	if (traits & CODE_SYSCALL || (traits & CODE_BARE_SYSCALL && !open)) {
		call = begin_call(recorder, record, step.function);
	} else if (traits & CODE_THREAD_END || (open && call->steps.count == MAX_STEPS)) {
		recorder_forget(recorder, record->tid);
		return;
	} else if (call && traits & CODE_BEFORE_CALL) {
		call->steps.count = 0;
		call->open = false;
	} else if (open && (traits | (step.caller ? step.caller->traits : 0)) & CODE_AFTER_CALL) {
		call->open = false;
	}
	if (call && call->open)
		vector_push(&call->steps, step);
}

static void on_edge(void *context, void *tag, const struct perf_sample *sample)
{
	struct recorder *recorder = context;
	struct edge_record record;

	if (sample->raw_size < sizeof(record))
		return;
	memcpy(&record, sample->raw, sizeof(record));

	struct call_edge edge = { kernel_code_at(recorder->code, record.function),
				  record.return_address, record.value, record.return_address };
	struct call *call = map_get(&recorder->calls, sample->tid);

	if (!edge.function)
		return;
	if (!edge.is_return && edge.function->traits & (CODE_SYSCALL | CODE_BARE_SYSCALL))
		call = call_of(recorder, sample->tid);
	else if (!call || !call->open)
		return;
	if (edge.is_return)
		edge.caller = kernel_code_at(recorder->code, record.return_address - 1);
	if (call->edges.count == 2 * (size_t)MAX_STEPS)
		recorder_forget(recorder, sample->tid);
	else
		vector_push(&call->edges, edge);
}

/* Any call in progress may have lost a part. */
static void on_lost(void *context, uint64_t time_ns, int cpu, uint64_t count)
{
	struct recorder *recorder = context;

	map_free(&recorder->calls, free_call);
	recorder->overloaded =
		recorder->overloaded || ftrace_overload_note_loss(&recorder->overload);
}

/* Gives the BPF probes the children that ftrace has followed so far. */
static void share_threads(struct recorder *recorder)
{
	struct buffer text = { 0 };

	if (recorder->probes &&
	    !ftrace_instance_read(recorder->instance, "set_ftrace_pid", &text)) {
		char *at = text.data;

		for (pid_t tid; (tid = (pid_t)strtol(at, &at, 10));)
			edge_probes_follow(recorder->probes, tid);
	}
	buffer_free(&text);
}

static int start_tracer(struct recorder *recorder, struct source *source,
			const struct id_list *tids, struct error *err)
{
	struct ftrace_channel_options options = {
		.source = source,
		.scope = FTRACE_SCOPE_FUNCTIONS,
		.tracer = "function",
		.tids = tids,
		.before_exec = true,
		.ignore_cpu_list = true,
		.context = recorder,
		.on_record = on_step,
		.on_lost = on_lost,
	};

	recorder->tracing = tracing_open(err);
	if (!recorder->tracing || tracing_require(recorder->tracing, TRACING_FUNCTIONS, err) ||
	    ftrace_function_layout_load(&recorder->layout, recorder->tracing, err))
		return -1;
	cleanup_leftovers(recorder->tracing);
	recorder->instance = ftrace_instance_create(recorder->tracing, "why", err);
	if (recorder->instance)
		recorder->channel = ftrace_channel_open(recorder->instance, &options, err);
	return recorder->channel ? 0 : -1;
}

struct recorder *recorder_open(struct source *source, struct kernel_code *code,
			       const struct id_list *tids, struct error *err)
{
	struct recorder *recorder = xnew(struct recorder);
	struct perf_channel_options rings = { .context = recorder,
					      .on_sample = on_edge,
					      .on_lost = on_lost,
					      .ignore_cpu_list = true };

	recorder->engine = source->engine;
	recorder->code = code;
	recorder->probes = edge_probes_open(source->engine, &rings, &recorder->lack);
	if (!start_tracer(recorder, source, tids, err)) {
		share_threads(recorder);
		if (!ftrace_channel_enable(recorder->channel, err))
			return recorder;
	}
	recorder_close(recorder);
	return NULL;
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	ftrace_channel_close(recorder->channel);
	ftrace_instance_destroy(recorder->instance);
	edge_probes_close(recorder->probes);
	tracing_close(recorder->tracing);
	map_free(&recorder->calls, free_call);
	free(recorder);
}

int recorder_follow(struct recorder *recorder, const struct id_list *tids, struct error *err)
{
	if (ftrace_channel_add_tids(recorder->channel, tids, err))
		return -1;
	share_threads(recorder);
	return 0;
}

static void note_watched(void *context)
{
	struct function_list *functions = context;

	vector_for_each(function, functions)
		(*function)->watched_ns = monotonic_ns();
}

void recorder_watch_returns(struct recorder *recorder, const struct function_list *functions)
{
	VECTOR(unsigned long) addresses = { 0 };
	struct function_list chosen = { 0 };
	struct error err = recorder->lack;

	/* Only this thread writes what is read here outside capture. */
	vector_for_each(entry, functions) {
		struct kernel_function *function = *entry;
		enum code_result result = function->result == RESULT_UNEXAMINED ?
						  kernel_code_examine(recorder->code, function) :
						  function->result;

		if (result != function->result)
			capture_set(recorder->engine, function->result, result);
		if (result != RESULT_NO_ERRNO && !function->watched_ns) {
			vector_push(&addresses, function->traced_at);
			vector_push(&chosen, function);
		}
	}

	bool attached =
		chosen.count && !err.text[0] &&
		!edge_probes_attach(recorder->probes, addresses.items, addresses.count, &err);

	capture_set(recorder->engine, recorder->lack, err);
	if (attached)
		capture_call(recorder->engine, note_watched, &chosen);
	vector_free(&addresses);
	vector_free(&chosen);
}

const char *recorder_lack(const struct recorder *recorder)
{
	return recorder->lack.text[0] ? recorder->lack.text : NULL;
}

struct call *recorder_call(struct recorder *recorder, pid_t tid)
{
	struct call *call = map_get(&recorder->calls, tid);

	return call && call->steps.count ? call : NULL;
}

bool recorder_overloaded(const struct recorder *recorder)
{
	return recorder->overloaded;
}
