#include <ttop/aggregate/callees.h>
#include <ttop/event/source_class.h>

#define MAX_GRAPH_DEPTH 256

static void add_call(struct graph_calls *calls, const char *text)
{
	char *rest;
	uint64_t depth = strtoull(text, &rest, 10), *callers_own_ns = &calls->own_ns;
	struct graph_call call = { .depth = 1, .caller = calls->count - 1 };

	call.duration_ns = call.own_ns = strtoull(rest, &rest, 10);
	call.name = rest + (*rest == ' ');
	/* A damaged recording can hold any depths, so they are made to form a tree. */
	while (call.caller != NO_CALLER &&
	       calls->items[call.caller].depth >= MIN(depth, MAX_GRAPH_DEPTH))
		call.caller = calls->items[call.caller].caller;
	if (call.caller != NO_CALLER) {
		call.depth += calls->items[call.caller].depth;
		callers_own_ns = &calls->items[call.caller].own_ns;
	}
	*callers_own_ns -= MIN(*callers_own_ns, call.duration_ns);
	vector_push(calls, call);
}

/* Steps @item, NULL at first, through a list. */
static bool next_item(struct value list, const char **item)
{
	if (list.kind != VALUE_LIST)
		return false;
	*item = *item ? *item + strlen(*item) + 1 : value_text(list);
	return *item < value_text(list) + list.as.string->length;
}

bool function_event_calls(const struct event *event, struct graph_calls *calls)
{
	calls->count = 0;
	if (event->type->source->id != SOURCE_FUNCTIONS)
		return false;

	struct value list = event_field(event, "calls"), returns = event_field(event, "returns");
	struct value omitted = event_field(event, "calls_omitted");
	struct value duration = event_role(event, ROLE_DURATION);
	const char *item = NULL;

	calls->omitted = omitted.kind == VALUE_UNSIGNED ? omitted.as.number : 0;
	calls->own_ns = duration.kind == VALUE_DURATION ? duration.as.number : 0;
	while (next_item(list, &item))
		add_call(calls, item);
	item = NULL;
	for (size_t i = 0; i < calls->count && next_item(returns, &item); i++)
		calls->items[i].returned = *item ? item : NULL;
	return list.kind == VALUE_LIST;
}
