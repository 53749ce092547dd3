#include "matching.h"

#include <ttop/base/hash.h>
#include <ttop/base/units.h>

#include "hit_filter.h"

/* Sets @slot unless it is set already. */
static uint8_t need_slot(struct join_side *side, enum operand_kind kind, uint8_t *slot)
{
	if (*slot == NO_SLOT && side->slots.count < EVENT_MAX_VALUES) {
		*slot = (uint8_t)side->slots.count;
		vector_push(&side->slots, kind);
	}
	return *slot;
}

static struct slot_reference refer_to(struct matcher *matcher, const struct query_operand *operand)
{
	struct join_side *side = &matcher->sides[operand->side];
	enum operand_kind kind = operand_kind_of(operand->field);
	struct slot_reference reference = { operand->side, NO_SLOT };

	if (kind != OPERAND_FIELD)
		need_slot(side, kind, &reference.slot);
	vector_for_each(field, &side->layout)
		if (kind == OPERAND_FIELD && !strcmp(field->name, operand->field))
			reference.slot = need_slot(side, kind, &field->slot);
	return reference;
}

/* A field that is only carried keeps its text, such as the names of its flags. */
static void carry_text(struct matcher *matcher, struct join_output *output)
{
	struct join_side *side = &matcher->sides[output->left.side];
	struct layout *own = &matcher->probe->readers[0].layout;

	output->text = (struct slot_reference){ output->left.side, NO_SLOT };
	vector_for_each(text, &side->layout.texts)
		if (!output->sign && text->field && text->field->slot == output->left.slot)
			output->text.slot = need_slot(side, OPERAND_FIELD, &text->slot);
	if (output->text.slot != NO_SLOT && !layout_find_text(own, output->field))
		vector_push(&own->texts, (struct field_text){ .name = xstrdup(output->field->name),
							      .field = output->field });
}

static bool add_output(struct matcher *matcher, const struct query_column *column)
{
	const struct layout *own = &matcher->probe->readers[0].layout;
	struct join_output output = { refer_to(matcher, &column->left), .sign = column->sign };

	output.right = column->sign ? refer_to(matcher, &column->right) : output.left;
	if (output.left.slot == NO_SLOT || output.right.slot == NO_SLOT ||
	    matcher->outputs.count == own->count)
		return false;
	output.field = &own->items[matcher->outputs.count];
	carry_text(matcher, &output);
	vector_push(&matcher->outputs, output);
	return true;
}

static bool load_side(struct matcher *matcher, enum query_side which)
{
	const struct probe_plan *plan = matcher->probe->plan;
	struct join_side *side = &matcher->sides[which];
	const char *event = plan->bases.items[which];
	char *group = xstrndup(event, strcspn(event, "/"));
	struct error ignored;
	bool is_readable = !layout_load(&side->layout, matcher->probe->owner->tracing, group,
					event + strlen(group) + 1, &ignored);

	free(group);
	vector_for_each(field, &side->layout)
		field->slot = NO_SLOT;
	vector_for_each(text, &side->layout.texts)
		text->slot = NO_SLOT;
	vector_for_each(key, &plan->join->query.keys) {
		uint8_t slot = refer_to(matcher, &key->operands[which]).slot;

		vector_push(&side->key_slots, slot);
		is_readable = is_readable && slot != NO_SLOT;
	}
	return is_readable;
}

struct matcher *matcher_alloc(struct probe *probe)
{
	struct matcher *matcher = xnew(struct matcher);

	matcher->probe = probe;

	bool is_readable = load_side(matcher, QUERY_START) && load_side(matcher, QUERY_END);

	vector_for_each(column, &probe->plan->join->query.columns)
		is_readable = is_readable &&
			      (query_column_is_stack(column) || add_output(matcher, column));
	if (is_readable)
		return matcher;
	matcher_free(matcher);
	return NULL;
}

bool matcher_prepare(struct matcher *matcher)
{
	const struct layout *own = &matcher->probe->readers[0].layout;
	const char *filter = matcher->probe->plan->filter;

	vector_for_each(output, &matcher->outputs) {
		const struct field_text *text = layout_find_text(own, output->field);

		output->text_slot = text && output->text.slot != NO_SLOT ? text->slot : NO_SLOT;
	}
	if (filter && !matcher->filter)
		matcher->filter = hit_filter_make(filter, own);
	return !filter || matcher->filter;
}

void matcher_free(struct matcher *matcher)
{
	if (!matcher)
		return;
	for (struct join_side *side = matcher->sides; side < matcher->sides + QUERY_SIDES; side++) {
		layout_free(&side->layout);
		vector_free(&side->slots);
		vector_free(&side->key_slots);
	}
	vector_free(&matcher->outputs);
	filter_free(matcher->filter);
	starts_free(&matcher->starts);
	free(matcher);
}

/* Returns the hash of the keys. */
static uint64_t read_side(struct source *source, const struct join_side *side,
			  const struct perf_sample *sample, struct value *values)
{
	const uint64_t specials[] = { [OPERAND_TIME_NS] = sample->time_ns,
				      [OPERAND_TIME_US] = sample->time_ns / NS_PER_US,
				      [OPERAND_TID] = (uint64_t)sample->tid,
				      [OPERAND_CPU] = (uint64_t)sample->cpu };
	uint64_t key = 0;

	for (size_t i = 0; i < side->slots.count; i++)
		values[i] = value_number(side->slots.items[i] ? VALUE_UNSIGNED : VALUE_NONE,
					 specials[side->slots.items[i]]);
	layout_decode(&side->layout, source, sample->raw, sample->raw_size, values);
	vector_for_each(slot, &side->key_slots)
		key = hash_add(key + 1, value_hash(values[*slot]));
	return key;
}

/* Of a thread outside the target, only the kernel's part is copied. */
static const struct stack *unwind(struct source *source, struct thread *owner,
				  const struct perf_sample *sample)
{
	if (sample->stack_requested)
		return source_unwind_sample(source, perf_sample_thread(source->engine, sample),
					    sample);
	return source_unwind(source, owner, sample->callchain, sample->callchain_length, NULL,
			     STACK_KERNEL_ONLY);
}

/* NULL if it is not in the target. */
static struct thread *find_owner(struct matcher *matcher, const struct perf_sample *sample,
				 const struct value *values)
{
	struct engine *engine = matcher->probe->owner->source.engine;
	size_t owner_key = matcher->probe->plan->join->owner_key;

	if (owner_key == SIZE_MAX)
		return perf_sample_thread(engine, sample);

	pid_t tid = (pid_t)values[matcher->sides[QUERY_START].key_slots.items[owner_key]].as.number;

	/* Every CPU's idle task has the number 0. */
	if (tid <= 0 || tid == matcher->before_exec)
		return NULL;
	if (target_is_system(engine_target(engine)))
		return threads_find_tid(engine_threads(engine), tid);
	return threads_find_targeted(engine_threads(engine), tid);
}

static void take_start(struct matcher *matcher, uint64_t key, const struct perf_sample *sample,
		       const struct value *values)
{
	struct source *source = &matcher->probe->owner->source;
	struct thread *owner = find_owner(matcher, sample, values);
	struct start *stale = starts_find(&matcher->starts, key);
	bool has_stack = matcher->probe->plan->join->stack_side == QUERY_START;

	if (owner && source_wants(source, owner, sample->cpu))
		starts_add(&matcher->starts, key, thread_task(owner),
			   has_stack ? unwind(source, owner, sample) : NULL, values,
			   matcher->sides[QUERY_START].slots.count);
	else if (stale)
		starts_remove(&matcher->starts, stale);
}

static void fill_outputs(const struct matcher *matcher, const struct value *const sides[],
			 struct value *values)
{
	vector_for_each(output, &matcher->outputs) {
		struct value value = sides[output->left.side][output->left.slot];
		uint64_t right = sides[output->right.side][output->right.slot].as.number;

		if (output->sign && !value_is_string(value))
			value.as.number += output->sign == '+' ? right : -right;
		if (value.kind == VALUE_UNSIGNED && output->field->kind == VALUE_SIGNED)
			value.kind = VALUE_SIGNED;
		if (output->field->slot != NO_SLOT)
			values[output->field->slot] = value;
		if (output->text_slot != NO_SLOT)
			values[output->text_slot] = sides[output->text.side][output->text.slot];
	}
}

static bool passes_filter(const struct matcher *matcher, const struct event *head,
			  const struct value *values, size_t count)
{
	if (!matcher->filter)
		return true;

	struct event *event = xmalloc(event_size(count));

	event_pack(event, head, values, count);

	bool passes = filter_matches(matcher->filter, event);

	free(event);
	return passes;
}

static void take_end(struct matcher *matcher, const struct start *start,
		     const struct perf_sample *sample, const struct value *end_values)
{
	struct probe *probe = matcher->probe;
	const struct join_plan *plan = probe->plan->join;
	struct source *source = &probe->owner->source;
	struct value values[EVENT_MAX_VALUES];
	struct event head = {
		.time_ns = sample->time_ns,
		.type = probe->type,
		.task = start->task,
		.cpu = (int16_t)sample->cpu,
		.flags = plan->kinds[plan->stack_side] == PROBE_UPROBE ? EVENT_IN_CALLEE : 0,
	};

	memset(values, 0, probe->slot_count * sizeof(*values));
	fill_outputs(matcher, (const struct value *[]){ start->values, end_values }, values);
	if (!passes_filter(matcher, &head, values, probe->slot_count))
		return;
	head.stack = start->stack;
	if (plan->stack_side == QUERY_END)
		head.stack = unwind(source,
				    threads_find(engine_threads(source->engine), start->task->pid,
						 start->task->tid),
				    sample);
	probe->hits++;
	source_emit(source, &head, values, probe->slot_count);
}

void matcher_take(struct matcher *matcher, enum query_side side, const struct perf_sample *sample)
{
	struct value values[EVENT_MAX_VALUES];
	uint64_t key =
		read_side(&matcher->probe->owner->source, &matcher->sides[side], sample, values);
	struct start *start = side == QUERY_END ? starts_find(&matcher->starts, key) : NULL;

	if (side == QUERY_START)
		take_start(matcher, key, sample, values);
	if (!start)
		return;
	take_end(matcher, start, sample, values);
	starts_remove(&matcher->starts, start);
}

void matcher_report_dropped(struct matcher *matcher)
{
	if (matcher->starts.dropped)
		source_emit_lost(&matcher->probe->owner->source, monotonic_ns(), -1,
				 matcher->starts.dropped,
				 "a query's table of starts is full: narrow its starts with WHERE");
	matcher->starts.dropped = 0;
}
