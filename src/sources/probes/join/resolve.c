#include "resolve.h"

#include <event-parse.h>
#include <ttop/base/fuzzy.h>

static const struct {
	const char *name;
	enum operand_kind kind;
} special_fields[] = {
	{ "TIMESTAMP", OPERAND_TIME_NS }, { "common_timestamp", OPERAND_TIME_NS },
	{ "common_pid", OPERAND_TID },	  { "TIMESTAMP_USECS", OPERAND_TIME_US },
	{ "common_cpu", OPERAND_CPU },
};

enum operand_kind operand_kind_of(const char *field)
{
	for (size_t i = 0; i < ARRAY_SIZE(special_fields); i++)
		if (!strcmp(field, special_fields[i].name))
			return special_fields[i].kind;
	return OPERAND_FIELD;
}

static bool has_field(struct tep_event *event, const char *name)
{
	return operand_kind_of(name) != OPERAND_FIELD || tep_find_any_field(event, name);
}

static int refuse_field(struct tep_event *const events[], const struct query_operand *operand,
			struct error *err)
{
	struct suggestion nearest = { operand->field };
	bool is_bare = operand->side == QUERY_SIDES;
	const char *owner = is_bare ? "the query" : events[operand->side]->name;

	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		for (const struct tep_format_field *field = events[side]->format.fields;
		     field && (is_bare || side == operand->side); field = field->next)
			suggestion_offer(&nearest, field->name);
	for (size_t i = 0; i < ARRAY_SIZE(special_fields); i++)
		suggestion_offer(&nearest, special_fields[i].name);
	suggestion_offer(&nearest, "STACKTRACE");
	if (!is_bare && has_field(events[!operand->side], operand->field))
		return error_usage(err, "%s has no field '%s'. It is one of %s.", owner,
				   operand->field, events[!operand->side]->name);
	if (nearest.best)
		return error_usage(err, "%s has no field '%s'. Did you mean %s?", owner,
				   operand->field, nearest.best);
	return error_usage(err, "%s has no field '%s'. -F GROUP:EVENT lists them.", owner,
			   operand->field);
}

/* A bare name is that of the @preferred side, if that has it. */
static int resolve_operand(const struct probe_query *query, struct tep_event *const events[],
			   struct query_operand *operand, enum query_side preferred,
			   struct error *err)
{
	if (operand->side == QUERY_SIDES && operand->field != operand->text)
		return error_usage(err, "'%s' is of neither event. Begin it with %s. or %s.",
				   operand->text, query->aliases[0] ?: query->events[0],
				   query->aliases[1] ?: query->events[1]);
	if (operand->side == QUERY_SIDES && has_field(events[preferred], operand->field))
		operand->side = preferred;
	else if (operand->side == QUERY_SIDES && has_field(events[!preferred], operand->field))
		operand->side = !preferred;
	if (operand->side == QUERY_SIDES || !has_field(events[operand->side], operand->field))
		return refuse_field(events, operand, err);
	return 0;
}

static bool is_string(struct tep_event *event, const char *name)
{
	const struct tep_format_field *field = tep_find_field(event, name);

	return field && field->flags & TEP_FIELD_IS_STRING;
}

static int resolve_key(const struct probe_query *query, struct tep_event *const events[],
		       struct query_operand *key, struct error *err)
{
	if (resolve_operand(query, events, &key[0], key[1].side == QUERY_START, err) ||
	    resolve_operand(query, events, &key[1], !key[0].side, err))
		return -1;
	if (key[0].side == key[1].side)
		return error_usage(err, "%s = %s must compare a field of each event", key[0].text,
				   key[1].text);
	if (key[0].side == QUERY_END) {
		struct query_operand end = key[0];

		key[0] = key[1];
		key[1] = end;
	}
	if (is_string(events[0], key[0].field) != is_string(events[1], key[1].field))
		return error_usage(err, "%s = %s compares a string with a number", key[0].text,
				   key[1].text);
	return 0;
}

static bool names_a_thread(struct tep_event *event, const char *name)
{
	const struct tep_format_field *field = tep_find_field(event, name);

	/* A system call's argument counts in the caller's namespace, or may be a group's number. */
	return field && !strcmp(field->type, "pid_t") && strcmp(event->system, "syscalls") != 0;
}

/*
 * A hit belongs to the thread that a key names, as a wake-up's pid does; else to the thread of its
 * start. An event that need not happen in that thread must be watched in all.
 */
static void find_owner(struct join_plan *join, struct tep_event *const events[])
{
	bool ends_in_owner = false;

	join->owner_key = SIZE_MAX;
	vector_for_each(pair, &join->query.keys) {
		const struct query_operand *key = pair->operands;
		bool is_current = operand_kind_of(key[QUERY_START].field) == OPERAND_TID;
		bool is_named = names_a_thread(events[QUERY_START], key[QUERY_START].field);

		if (!is_current && !is_named)
			continue;
		join->owner_key = is_current ? SIZE_MAX : (size_t)(pair - join->query.keys.items);
		ends_in_owner = operand_kind_of(key[QUERY_END].field) == OPERAND_TID;
		break;
	}
	join->in_any_thread[QUERY_START] = join->owner_key != SIZE_MAX;
	join->in_any_thread[QUERY_END] = !ends_in_owner;
}

int join_resolve(struct join_plan *join, struct tep_event *const events[QUERY_SIDES],
		 struct error *err)
{
	struct probe_query *query = &join->query;
	size_t fields = 0;

	vector_for_each(column, &query->columns) {
		if (query_column_is_stack(column)) {
			join->stack_side = column->left.side == QUERY_END;
			join->names_stack = true;
			continue;
		}
		fields++;
		if (resolve_operand(query, events, &column->left, QUERY_START, err) ||
		    (column->sign &&
		     resolve_operand(query, events, &column->right, QUERY_START, err)))
			return -1;
	}
	if (!fields)
		return error_usage(err, "a query selects at least one field beside STACKTRACE");
	vector_for_each(key, &query->keys)
		if (resolve_key(query, events, key->operands, err))
			return -1;
	find_owner(join, events);
	return 0;
}
