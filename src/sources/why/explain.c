/* Turning what was recorded of a failed call into its event's fields. */
#include "private.h"

#include <ttop/engine/for_sources.h>

#define MAX_SUSPECTS 64

static bool same_role(const struct event *a, const struct event *b, enum field_role role)
{
	struct value left = event_role(a, role), right = event_role(b, role);

	return left.kind == right.kind && value_hash(left) == value_hash(right);
}

bool why_same_failure(const struct event *a, const struct event *b)
{
	if (a->type != b->type || !same_role(a, b, ROLE_ERRNO) || !same_role(a, b, ROLE_PATH))
		return false;
	/* Other subjects can hold addresses and numbers that differ from run to run. */
	return event_role(a, ROLE_PATH).kind != VALUE_NONE || same_role(a, b, ROLE_SUBJECT) ||
	       (a->stack && b->stack && a->stack->code_hash == b->stack->code_hash);
}

static struct event *with_whole_stack(const struct why *why, struct event head,
				      const struct value *values, size_t count)
{
	head.stack = engine_whole_stack(why->source->engine, head.stack);
	return event_make(&head, values, count);
}

static struct value take_list(struct why *why, struct buffer *items)
{
	struct value list = value_string(
		VALUE_LIST, source_string(why->source, buffer_text(items), items->length));

	buffer_free(items);
	return list;
}

static void add_name(struct buffer *names, const char *name)
{
	buffer_add(names, name, strlen(name) + 1);
}

static struct value list_functions(struct why *why, const struct call *call)
{
	struct buffer names = { 0 };

	why->calls_walked++;
	vector_for_each(function, &call->entered) {
		if ((*function)->listed != why->calls_walked)
			add_name(&names, (*function)->name);
		(*function)->listed = why->calls_walked;
	}
	return take_list(why, &names);
}

static void describe_origin(struct why *why, const struct origin *origin, int number,
			    struct value *out)
{
	struct buffer text = { 0 };

	vector_for_each(step, origin)
		add_name(&text, step->function ? step->function->name : WHY_GAP);
	out[WHY_ORIGIN] = take_list(why, &text);
	if (!why->lines)
		return;
	out[WHY_EXACT] =
		value_number(VALUE_BOOL, kernel_lines_list(why->lines, origin, number, &text));
	out[WHY_LINES] = take_list(why, &text);
}

static void tell_once(struct why *why, bool *told, const char *text, const char *cause)
{
	if (why->always && !*told)
		engine_notice(why->source->engine, "--why: %s%s.", text, cause);
	*told = true;
}

static void tell_of_absence(struct why *why)
{
	if (why->recorder && recorder_has_lost(why->recorder))
		tell_once(
			why, &why->told_of_loss,
			"records of kernel functions were lost, so some failures have no origin. ",
			"Name the calls with -e, or raise --buffer");
	else if (target_is_system(engine_target(why->source->engine)))
		tell_once(why, &why->told_of_wait, "origin is null until the watch is armed: ",
			  "on a whole system, a process is watched from its first failure on");
	else
		tell_once(why, &why->told_of_wait, "origin is null for a call that began before ",
			  "the watch was armed, or that was refused before it ran, as by seccomp");
}

static void note_suspect(struct why *why, const struct task *task)
{
	if (!why->always || why->suspects.count == MAX_SUSPECTS ||
	    !target_is_system(engine_target(why->source->engine)))
		return;
	vector_push(&why->suspects, shared_get(task));
	why_post_update(why);
}

/* Whether @out holds an answer now. */
static bool examine(struct why *why, const struct call *call, int number, struct value *out)
{
	const char *lack = recorder_lack(why->recorder);
	struct origin origin = { 0 };

	if (lack) {
		out[WHY_RAN_THROUGH] = list_functions(why, call);
		tell_once(why, &why->told_of_lack,
			  "only the functions that a call ran through are shown, and not which one "
			  "returned the errno: ",
			  lack);
		return true;
	}
	if (!call_find_origin(call, number, &origin))
		return false;
	describe_origin(why, &origin, number, out);
	vector_free(&origin);
	return true;
}

static bool is_asked_about(const struct why *why, const struct event *head,
			   const struct value *values, size_t count)
{
	const struct event *question = why->status.question;

	if (!question || !why_is_waiting(why->status.phase) || question->type != head->type)
		return false;

	struct event *event = with_whole_stack(why, *head, values, count);
	bool same = why_same_failure(question, event);

	event_free(event);
	return same;
}

static int errno_of(const struct event *head, const struct value *values, size_t count)
{
	const struct field *result = event_type_field(head->type, "ret");

	return result && result->slot < count ? (int)-values[result->slot].as.signed_number : 0;
}

void why_explain(struct why *why, const struct event *head, const struct value *values,
		 size_t count, struct value *out)
{
	memset(out, 0, WHY_SLOT_COUNT * sizeof(*out));
	if (!why->active || !head->task)
		return;
	pthread_mutex_lock(&why->lock);

	pid_t tid = head->task->tid;
	const struct call *call =
		why->recorder ? recorder_call(why->recorder, tid, head->type->name) : NULL;
	bool is_asked = is_asked_about(why, head, values, count);
	bool answered = call && (is_asked || why->always) &&
			examine(why, call, errno_of(head, values, count), out);

	if (!answered) {
		tell_of_absence(why);
		note_suspect(why, head->task);
		why->status.sightings += is_asked && why->status.phase == WHY_LISTENING;
	} else if (is_asked) {
		why->status.answer = with_whole_stack(why, *head, values, count);
		why_conclude(why, WHY_ANSWERED, recorder_lack(why->recorder));
	}
	pthread_mutex_unlock(&why->lock);
	if (call)
		recorder_forget(why->recorder, tid);
}
