/* Turning what was recorded of a failed call into its event's fields, and those into text. */
#include "private.h"

#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/engine/for_sources.h>

/* Bounds the probes of one watch. */
#define MAX_WANTED 4096
#define MAX_SUSPECTS 64
#define TEXT_INDENT 39
#define TEXT_WIDTH 120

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

static struct event *pack(const struct why *why, const struct event *head,
			  const struct value *values, size_t count)
{
	struct event *event = xmalloc(event_size(count));

	event_pack(event, head, values, count);
	event->stack = engine_whole_stack(why->source->engine, head->stack);
	return event;
}

/* Whether any of the call's functions is new. */
static bool learn(struct why *why, const struct call *call)
{
	size_t known = why->wanted.count;

	vector_for_each(step, &call->steps) {
		struct kernel_function *function = step->function;

		if (function->wanted || function->result == RESULT_NO_ERRNO ||
		    why->wanted.count == MAX_WANTED)
			continue;
		function->wanted = true;
		vector_push(&why->wanted, function);
	}
	return why->wanted.count > known;
}

static void list_functions(struct why *why, const struct call *call, struct buffer *names)
{
	why->calls_walked++;
	vector_for_each(step, &call->steps) {
		if (step->function->listed != why->calls_walked)
			buffer_add(names, step->function->name, strlen(step->function->name) + 1);
		step->function->listed = why->calls_walked;
	}
}

static void tell_once(struct why *why, bool *told, const char *text, const char *cause)
{
	if (why->always && !*told)
		engine_notice(why->source->engine, "--why: %s%s.", text, cause);
	*told = true;
}

static void tell_of_wait(struct why *why)
{
	tell_once(
		why, &why->told_of_wait,
		"origin is null until the watch is armed: the first failure of a kind shows which "
		"kernel functions to watch, and a later one what they return",
		"");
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
static bool examine(struct why *why, struct call *call, int number, bool is_asked,
		    struct value *out)
{
	const char *lack = recorder_lack(why->recorder);
	struct buffer names = { 0 };

	call_drop_machinery(call);
	if (lack) {
		list_functions(why, call, &names);
		tell_once(why, &why->told_of_lack,
			  "only the functions that a call ran through are shown. To see which one "
			  "returned the errno, more is needed: ",
			  lack);
	} else if (!call_find_origin(call, number, &names)) {
		tell_of_wait(why);
		why->status.sightings += is_asked;
		if (learn(why, call)) {
			why->status.phase = is_asked ? WHY_PREPARING : why->status.phase;
			why_post_update(why);
		}
	}
	if (names.length)
		out[lack ? WHY_RAN_THROUGH : WHY_ORIGIN] = value_string(
			VALUE_LIST, source_string(why->source, names.data, names.length));

	bool answered = names.length;

	buffer_free(&names);
	return answered;
}

static bool is_asked_about(const struct why *why, const struct event *head,
			   const struct value *values, size_t count)
{
	const struct event *question = why->status.question;

	if (!question || !why_is_waiting(why->status.phase) || question->type != head->type)
		return false;

	struct event *event = pack(why, head, values, count);
	bool same = why_same_failure(question, event);

	free(event);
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
	out[WHY_ORIGIN] = out[WHY_RAN_THROUGH] = (struct value){ VALUE_NONE };
	if (!why->active || !head->task)
		return;
	pthread_mutex_lock(&why->lock);

	struct call *call = why->recorder ? recorder_call(why->recorder, head->task->tid) : NULL;
	bool is_asked = is_asked_about(why, head, values, count);

	if (!call) {
		tell_of_wait(why);
		note_suspect(why, head->task);
	} else if ((is_asked || why->always) &&
		   examine(why, call, errno_of(head, values, count), is_asked, out) && is_asked) {
		struct event *event = pack(why, head, values, count);

		why->status.answer = event_copy(event);
		free(event);
		why_conclude(why, WHY_ANSWERED, recorder_lack(why->recorder));
	}
	pthread_mutex_unlock(&why->lock);
	if (call)
		recorder_forget(why->recorder, head->task->tid);
}

static void format_names(struct buffer *out, const char *label, struct value list,
			 const char *separator)
{
	if (list.kind != VALUE_LIST)
		return;

	const char *first = value_text(list), *end = first + list.as.string->length;
	size_t line_start = out->length;

	buffer_add_repeat(out, ' ', TEXT_INDENT);
	buffer_add_text(out, label);
	for (const char *name = first; name < end; name += strlen(name) + 1) {
		if (name > first)
			buffer_add_text(out, separator);
		if (name > first && out->length - line_start + strlen(name) >= TEXT_WIDTH) {
			buffer_add_char(out, '\n');
			line_start = out->length;
			buffer_add_repeat(out, ' ', TEXT_INDENT + strlen(label));
		}
		buffer_add_char(out, ' ');
		escape_c_string(out, name);
	}
	buffer_add_char(out, '\n');
}

void why_format_text(struct buffer *out, const struct event *event)
{
	if (!(event->flags & EVENT_FAILED))
		return;
	format_names(out, "origin:", event_field(event, "origin"), " <");
	format_names(out, "ran through:", event_field(event, "ran_through"), ",");
}
