#include <ttop/base/hash.h>
#include <ttop/callchain/user_stack.h>

#include "hits.h"
#include "python_frames.h"
#include "src/sources/probes/fetch/abi.h"
#include "src/sources/probes/watch/watchpoint.h"

/* Calls that longjmp() left never return, and must not pile up. */
#define OPEN_CALLS_MAX 4096
#define OPEN_FRAMES_MAX 65536

/* A record from perf or from ftrace. */
struct hit {
	struct event_reader *reader;
	struct thread *thread;
	uint64_t time_ns;
	int cpu;
	const void *data;
	size_t size;
	const struct perf_sample *sample; /* one of these two is set */
	const struct ftrace_record *record;
};

struct open_call {
	const struct event_reader *reader;
	const struct stack *stack;
	uint64_t time_ns, stack_pointer, return_address;
	void *data;
	size_t size;
};

/*
 * The kernel's return probes fire in order within a thread. Return instructions can come in any
 * order and on any thread of the process, as coroutines take turns.
 */
struct open_calls {
	VECTOR_FIELDS(struct open_call); /* of a thread, innermost last */
	struct map by_frame;		 /* of a process */
};

/* Every CPU's idle task has the number 0. */
static uint64_t calls_key(pid_t tid, int cpu)
{
	return tid ? (uint64_t)tid : ~(uint64_t)cpu;
}

static void drop_calls(struct open_calls *calls, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++) {
		shared_put(calls->items[i].stack);
		free(calls->items[i].data);
	}
	vector_remove(calls, first, count);
}

static void free_call(void *value)
{
	struct open_call *call = value;

	if (!call)
		return;
	shared_put(call->stack);
	free(call->data);
	free(call);
}

static void free_calls(void *value)
{
	struct open_calls *calls = value;

	if (!calls)
		return;
	drop_calls(calls, 0, calls->count);
	map_free(&calls->by_frame, free_call);
	vector_free(calls);
	free(calls);
}

void probe_forget_calls(struct probe *probe)
{
	map_free(&probe->open_calls, free_calls);
}

void probe_forget_thread(struct probe *probe, pid_t tid)
{
	struct open_calls *calls = map_remove(&probe->open_calls, (uint64_t)tid);

	probe->unreturned += calls && probe->plan->timed ? calls->count + calls->by_frame.count : 0;
	free_calls(calls);
}

/* On x86-64, puts the real return addresses back into the copy of the stack. */
static void repair_copy(struct buffer *copy, struct user_stack *user)
{
	buffer_clear(copy);
	buffer_add(copy, user->bytes, user->size);
	user->bytes = copy->data;
	/* After a tail call, two calls share a slot, and the older has the real address. */
	for (size_t i = user->diverted_count; i-- > 0;) {
		const struct diverted_return *call = &user->diverted[i];
		uint64_t at = call->sp - registers_sp(&user->registers);

		if (at < copy->length && copy->length - at >= 8)
			memcpy(copy->data + at, &call->address, 8);
	}
}

/* A return probe replaces the return addresses of open calls. Their entries saw the real ones. */
static void list_diverted(struct probe_source *probes, pid_t tid, struct user_stack *user)
{
	probes->diverted.count = 0;
	if (!probes->diverts_returns)
		return;
	vector_for_each(probe, &probes->probes) {
		const struct open_calls *calls =
			(*probe)->open_calls.count ? map_get(&(*probe)->open_calls, (uint64_t)tid) :
						     NULL;

		if (!calls)
			continue;
		vector_for_each(call, calls)
			if (call->return_address)
				vector_push(&probes->diverted,
					    (struct diverted_return){ call->stack_pointer,
								      call->return_address });
	}
	user->diverted = probes->diverted.items;
	user->diverted_count = probes->diverted.count;
}

/* A %return on an instruction gets the callchain that the kernel's return probe would give. */
static bool starts_in_caller(const struct probe_plan *plan)
{
	return plan->at_instructions && !plan->timed;
}

static void step_to_caller(struct user_stack *user)
{
	const struct register_roles *roles = register_roles(ABI_NATIVE);
	uint64_t *value = user->registers.value;

	if (user->size < sizeof(*value))
		return;
	value[roles->ip] = value[roles->return_address];
	memcpy(&value[roles->ip], user->bytes, ABI_RETURN_POP);
	value[roles->sp] += ABI_RETURN_POP;
	user->bytes = (const char *)user->bytes + ABI_RETURN_POP;
	user->size -= ABI_RETURN_POP;
}

static const struct stack *unwind(struct probe_source *probes, const struct hit *hit)
{
	const struct perf_sample *sample = hit->sample;

	if (hit->record)
		return source_unwind(&probes->source, hit->thread, hit->record->stack,
				     hit->record->depth, NULL, STACK_KERNEL_ONLY);
	if (!sample->stack_size)
		return source_unwind_sample(&probes->source, hit->thread, sample);

	struct user_stack user;

	user_stack_from_sample(&user, sample);
	python_frames_take(hit->reader, sample, &user);
	list_diverted(probes, sample->tid, &user);
	if (ABI_RETURN_POP && user.diverted_count)
		repair_copy(&probes->repaired_stack, &user);
	if (hit->reader->event->kind == PROBE_WATCHPOINT)
		watchpoint_step_back(hit->reader->probe, sample, &user);
	if (starts_in_caller(hit->reader->probe->plan))
		step_to_caller(&user);
	return source_unwind(&probes->source, hit->thread, sample->callchain,
			     sample->callchain_length, &user, STACK_COMPLETE);
}

/* @call is the entry that a return belongs to. */
static void emit(struct probe_source *probes, const struct hit *hit, const struct open_call *call)
{
	struct probe *probe = hit->reader->probe;
	struct value values[EVENT_MAX_VALUES];
	struct event head = {
		.time_ns = hit->time_ns,
		.type = probe->type,
		.task = thread_task(hit->thread),
		.stack = call ? call->stack : unwind(probes, hit),
		.cpu = (int16_t)hit->cpu,
		.flags = (call ? call->reader : hit->reader)->event->kind == PROBE_UPROBE &&
					 !starts_in_caller(probe->plan) ?
				 EVENT_IN_CALLEE :
				 0,
	};
	const char *overload = (call ? call->reader : hit->reader)->event->overload;
	struct wanted_names wanted = { 0 };

	python_frames_note(probes, head.stack);
	memset(values, 0, probe->slot_count * sizeof(*values));
	if (overload)
		values[probe->overload_slot] = value_string(
			VALUE_STRING, source_string(&probes->source, overload, strlen(overload)));
	if (call && probe->plan->timed) {
		values[TIMED_DURATION_SLOT] =
			value_number(VALUE_DURATION, hit->time_ns - call->time_ns);
		layout_decode(&call->reader->layout, &probes->source, call->data, call->size,
			      values);
		late_names_want(&probes->late_names, &wanted, &call->reader->layout, hit->thread,
				values);
	}
	layout_decode(&hit->reader->layout, &probes->source, hit->data, hit->size, values);
	late_names_want(&probes->late_names, &wanted, &hit->reader->layout, hit->thread, values);
	late_names_emit(&probes->late_names, &wanted, &head, values, probe->slot_count);
}

static uint64_t owner_key(const struct hit *hit)
{
	if (hit->reader->probe->plan->at_instructions)
		return (uint64_t)thread_pid(hit->thread);
	return calls_key(thread_tid(hit->thread), hit->cpu);
}

/* What is the same at a call's entry and at its return instruction, and differs between calls. */
static uint64_t frame_key(const struct hit *hit)
{
	const struct layout *layout = &hit->reader->layout;
	uint64_t depth = record_word(hit->data, hit->size, layout->stack_top) -
			 record_word(hit->data, hit->size, layout->stack_pointer);
	/* Above 48 bits, arm64 may have signed the address. */
	uint64_t caller = record_word(hit->data, hit->size, layout->return_address) << 16;

	return hash_add(hash_add(hash_add(0, depth), caller),
			record_word(hit->data, hit->size, layout->goroutine));
}

/* A Go function starts over once its stack has grown, which is no lost call. */
static void open_frame(struct open_calls *calls, const struct hit *hit,
		       const struct open_call *call)
{
	struct probe *probe = hit->reader->probe;
	struct open_call *copy = xnew(struct open_call);

	if (calls->by_frame.count == OPEN_FRAMES_MAX) {
		probe->unreturned += probe->plan->timed ? OPEN_FRAMES_MAX : 0;
		map_free(&calls->by_frame, free_call);
	}
	*copy = *call;

	struct open_call *abandoned = map_put(&calls->by_frame, frame_key(hit), copy);

	probe->unreturned += abandoned && probe->plan->timed && !hit->reader->layout.goroutine;
	free_call(abandoned);
}

static void enter(struct probe_source *probes, const struct hit *hit)
{
	struct probe *probe = hit->reader->probe;
	const struct layout *layout = &hit->reader->layout;
	uint64_t key = owner_key(hit);
	struct open_calls *calls = map_get(&probe->open_calls, key);
	struct open_call call = {
		.reader = hit->reader,
		.time_ns = hit->time_ns,
		.stack_pointer = record_word(hit->data, hit->size, layout->stack_pointer),
		.return_address = record_word(hit->data, hit->size, layout->return_address),
		.data = memcpy(xmalloc(hit->size), hit->data, hit->size),
		.size = hit->size,
	};

	if (!calls) {
		calls = xnew(struct open_calls);
		map_put(&probe->open_calls, key, calls);
	}
	if (calls->count == OPEN_CALLS_MAX) {
		drop_calls(calls, OPEN_CALLS_MAX / 2, OPEN_CALLS_MAX / 4);
		probe->unreturned += OPEN_CALLS_MAX / 4;
	}
	call.stack = shared_get(unwind(probes, hit));
	if (probe->plan->at_instructions)
		open_frame(calls, hit, &call);
	else
		vector_push(calls, call);
}

static void finish(struct probe_source *probes, const struct hit *hit, const struct open_call *call)
{
	struct probe *probe = hit->reader->probe;

	probe->hits++;
	if (probe->plan->timed && hit->time_ns - call->time_ns < probes->config->min_duration_ns)
		source_count_filtered(&probes->source, 1);
	else
		emit(probes, hit, call);
}

/* The stack pointer tells which call returns, whatever was missed or skipped in between. */
static void leave(struct probe_source *probes, const struct hit *hit)
{
	struct probe *probe = hit->reader->probe;
	struct open_calls *calls = map_get(&probe->open_calls, owner_key(hit));
	struct open_call *by_frame = calls ? map_remove(&calls->by_frame, frame_key(hit)) : NULL;
	uint64_t at_entry = record_word(hit->data, hit->size, hit->reader->layout.stack_pointer) -
			    ABI_RETURN_POP;

	if (by_frame)
		finish(probes, hit, by_frame);
	free_call(by_frame);
	for (size_t i = calls ? calls->count : 0; i-- > 0;) {
		const struct open_call *call = &calls->items[i];

		if (call->stack_pointer != at_entry)
			continue;
		probe->unreturned += calls->count - i - 1;
		finish(probes, hit, call);
		drop_calls(calls, i, calls->count - i);
		return;
	}
}

static void handle(struct probe_source *probes, const struct hit *hit)
{
	enum event_part part = hit->reader->event->part;

	hit->reader->records++;
	if (part == PART_RETURN) {
		leave(probes, hit);
	} else if (!source_wants(&probes->source, hit->thread, hit->cpu)) {
		return;
	} else if (part == PART_ENTRY) {
		enter(probes, hit);
	} else {
		hit->reader->probe->hits++;
		emit(probes, hit, NULL);
	}
}

void probes_on_sample(void *context, void *reader, const struct perf_sample *sample)
{
	struct probe_source *probes = context;
	struct watch_record watched = { sample->address, sample->ip };
	bool is_watchpoint = ((struct event_reader *)reader)->event->kind == PROBE_WATCHPOINT;

	handle(probes,
	       &(struct hit){ reader, perf_sample_thread(probes->source.engine, sample),
			      sample->time_ns, sample->cpu, is_watchpoint ? &watched : sample->raw,
			      is_watchpoint ? sizeof(watched) : sample->raw_size,
			      .sample = sample });
}

void probes_on_record(void *context, const struct ftrace_record *record)
{
	struct probe_source *probes = context;
	struct event_reader *reader = map_get(&probes->instance_readers, record->type);
	struct threads *threads = engine_threads(probes->source.engine);

	if (reader)
		handle(probes, &(struct hit){ reader, threads_find_tid(threads, record->tid),
					      record->time_ns, record->cpu, record->data,
					      record->size, .record = record });
}
