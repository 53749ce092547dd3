#include "call.h"

/* The tracer misses what is called from this deep: FTRACE_RETFUNC_DEPTH is 50. */
#define TRACED_DEPTH 48
#define MAX_FRAMES 1024
#define MAX_FAILURES 16384
#define MAX_ENTERED 65536
/* What a thread may keep allocated between calls. */
#define RESTING_ENTERED 1024

void call_free(struct call *call)
{
	vector_free(&call->frames);
	vector_free(&call->failures);
	vector_free(&call->entered);
}

bool call_is_open(const struct call *call)
{
	return call->frames.count && !call->frames.items[0].is_leaving;
}

void call_destroy(void *call)
{
	if (call)
		call_free(call);
	free(call);
}

void calls_forget_ended(struct map *calls, uint64_t time_ns)
{
	struct map kept = { 0 };

	map_for_each(entry, calls) {
		const struct call *call = entry->value;

		if (call_is_open(call) || call->latest_ns > time_ns)
			map_put(&kept, entry->key, entry->value);
		else
			call_destroy(entry->value);
	}
	map_free(calls, NULL);
	*calls = kept;
}

void call_restart(struct call *call)
{
	if (call->entered.capacity > RESTING_ENTERED)
		call_free(call);
	call->frames.count = call->failures.count = call->entered.count = 0;
}

static struct call_frame *innermost(const struct call *call)
{
	return call->frames.count ? &call->frames.items[call->frames.count - 1] : NULL;
}

bool call_enter(struct call *call, struct kernel_function *function, bool in_interrupt)
{
	const struct call_frame *caller = innermost(call);
	struct call_frame frame = {
		.function = function,
		.first_failure = call->failures.count,
		.is_machinery = in_interrupt || function->traits & CODE_MACHINERY ||
				(caller && caller->is_machinery),
		.is_blind = call->frames.count >= TRACED_DEPTH,
	};

	vector_push(&call->frames, frame);
	if (!frame.is_machinery && call->entered.count < MAX_ENTERED)
		vector_push(&call->entered, function);
	return call->frames.count < MAX_FRAMES;
}

static void pop_unseen(struct call *call)
{
	call->failures.count = call->frames.items[--call->frames.count].first_failure;
	if (call->frames.count)
		innermost(call)->is_blind = true;
}

/* An interrupt can come between a return's two records, so the frame stays until the second. */
bool call_leave(struct call *call, const struct kernel_function *function)
{
	while (call_leaving(call))
		pop_unseen(call);
	if (!call->frames.count || innermost(call)->function != function)
		return false;
	if (call->sees_values)
		innermost(call)->is_leaving = true;
	else
		pop_unseen(call);
	return true;
}

struct kernel_function *call_leaving(const struct call *call)
{
	const struct call_frame *frame = innermost(call);

	return frame && frame->is_leaving ? frame->function : NULL;
}

/* The errno in a function's result, or 0. */
static int errno_in(const struct kernel_function *function, uint64_t value)
{
	if (!value_is_like_errno(value) || function->result == RESULT_NO_ERRNO ||
	    (function->result == RESULT_64_BITS && value >> 32 != UINT32_MAX))
		return 0;
	return -(int32_t)value;
}

/* After a tail call, the callee returns to the tracer's hook on its caller's return. */
static bool returned_to(const struct call_return *returned, const struct kernel_function *function)
{
	return returned->caller &&
	       (returned->caller == function || returned->caller->traits & CODE_TRAMPOLINE);
}

/*
 * The last callee of the innermost frame that returned the errno. Below an untraced function that
 * cannot pass it on, the same value is chance. One that may only have handed back an errno that it
 * was given, or that may have no result at all, counts only if no other does.
 */
static size_t find_cause(const struct call *call, int number)
{
	const struct call_frame *frame = innermost(call);
	size_t doubtful = call->failures.count;

	for (size_t i = call->failures.count; i-- > frame->first_failure;) {
		const struct call_failure *callee = &call->failures.items[i];
		const struct kernel_function *function = callee->frame.function;
		const struct kernel_function *between = callee->returned.caller;

		if (callee->depth != call->frames.count || callee->number != number ||
		    (!returned_to(&callee->returned, frame->function) && between &&
		     between->result == RESULT_NO_ERRNO))
			continue;
		if (callee->cause != i ||
		    (!function->takes_errno && function->result != RESULT_UNTYPED))
			return i;
		doubtful = i;
	}
	return doubtful;
}

bool call_return(struct call *call, const struct call_return *returned)
{
	if (!call_leaving(call))
		return true;

	struct call_frame frame = *innermost(call);
	int number = frame.is_machinery ? 0 : errno_in(frame.function, returned->value);

	if (number)
		vector_push(&call->failures,
			    (struct call_failure){ frame, *returned, call->frames.count - 1,
						   find_cause(call, number), number });
	else
		call->failures.count = frame.first_failure;
	if (--call->frames.count && returned->caller == innermost(call)->function)
		innermost(call)->last_call = returned->address;
	return call->failures.count < MAX_FAILURES;
}

static void add_steps(const struct call *call, size_t index, struct origin *origin)
{
	const struct call_failure *failure = &call->failures.items[index];
	struct origin_step step = { failure->frame.function, failure->frame.last_call };

	if (failure->cause != index) {
		const struct call_return *returned = &call->failures.items[failure->cause].returned;

		add_steps(call, failure->cause, origin);
		if (!returned_to(returned, step.function))
			vector_push(origin, (struct origin_step){ NULL, returned->address });
		step.last_call = returned->caller == step.function ? returned->address : 0;
	} else if (failure->frame.is_blind) {
		vector_push(origin, (struct origin_step){ NULL });
	}
	vector_push(origin, step);
}

bool call_find_origin(const struct call *call, int number, struct origin *origin)
{
	if (call->frames.count || !call->failures.count ||
	    call->failures.items[call->failures.count - 1].number != number)
		return false;
	add_steps(call, call->failures.count - 1, origin);
	return true;
}
