#include "placement.h"

struct search {
	const struct unwinding *native;
	size_t frame;	     /* that runs the latest call */
	size_t loop;	     /* of the latest call */
	size_t loops_before; /* how many calls of the loop lie inside @frame */
};

static bool holds(const struct unwinding *native, size_t frame, uint64_t address)
{
	return frame + 1 < native->depth && native->stack_pointers[frame] <= address &&
	       address < native->stack_pointers[frame + 1];
}

/*
 * Moves on to the native frame that runs @call: the one that holds its mark, or without a mark the
 * one that counting finds. The part of the loop that a compiler has moved away is not recognized,
 * so counting may find none. A call that lies beyond a chain that was cut follows the chain.
 */
static void find_frame(struct search *search, const struct python_call *call)
{
	const struct unwinding *native = search->native;
	size_t loops = search->loops_before;

	for (size_t frame = search->frame; frame < native->depth; frame++) {
		bool is_loop = native->frames[frame].location->runs_python;

		if (call->mark ? holds(native, frame, call->mark) :
				 is_loop && loops >= call->loop) {
			search->frame = frame;
			search->loops_before = MAX(loops, call->loop);
			return;
		}
		loops += is_loop;
	}
	if (native->end != STACK_COMPLETE || !search->frame)
		search->frame = native->depth;
}

static void add_frame(struct unwinding *out, struct frame frame, uint64_t stack_pointer)
{
	if (out->depth == out->max) {
		out->end = STACK_MAX_DEPTH;
		return;
	}
	if (out->stack_pointers)
		out->stack_pointers[out->depth] = stack_pointer;
	out->frames[out->depth++] = frame;
}

void python_place_frames(const struct python_frames *python, const struct unwinding *native,
			 struct unwinding *out)
{
	struct search search = { native, .loop = SIZE_MAX };
	size_t next = 0, left = python->calls.count;

	out->depth = 0;
	out->end = native->end;
	vector_for_each(call, &python->calls) {
		if (call->loop != search.loop)
			find_frame(&search, call);
		search.loop = call->loop;
		for (; next < search.frame; next++) {
			if (left == python->calls.count || out->depth + left < out->max)
				add_frame(out, native->frames[next], native->stack_pointers[next]);
			else
				out->end = STACK_MAX_DEPTH;
		}

		bool has_frame = next < native->depth;

		add_frame(out,
			  (struct frame){ has_frame ? native->frames[next].address : 0,
					  call->location },
			  native->stack_pointers[has_frame ? next : next - 1]);
		left--;
	}
	for (; next < native->depth; next++)
		add_frame(out, native->frames[next], native->stack_pointers[next]);
}
