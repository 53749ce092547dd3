#include "copy_plan.h"

#include <assert.h>
#include <ttop/base/vector.h>

#define MOST_ELEMENTS 32
#define MOST_ARRAY_BYTES 1024

static uint8_t condition_of(enum direction direction)
{
	switch (direction) {
	case DIRECTION_OUT:
		return COPY_ON_SUCCESS;
	case DIRECTION_FOUND:
		return COPY_ON_RESULT;
	case DIRECTION_REMAINDER:
		return COPY_ON_INTERRUPTION;
	default:
		return COPY_ALWAYS;
	}
}

static void add_links(struct copy_plan *plan, struct copy_rule *rule, size_t *count,
		      const struct argument_type *type, enum layout layout, struct copy_link place)
{
	if (type->direction) {
		assert(*count < COPY_LINKS);
		place.rule = copy_plan_add(plan, type, layout);
		rule->links[(*count)++] = place;
	}
	for (const struct member *member = type->members; member && member->name; member++)
		add_links(plan, rule, count, member->type, layout,
			  (struct copy_link){ (uint8_t)(place.offset + member->offset[layout]),
					      (uint8_t)member->size[layout] });
}

static void plan_pointer(struct copy_plan *plan, struct copy_rule *rule,
			 const struct argument_type *type, enum layout layout)
{
	const struct argument_type *target = type->target;
	uint16_t size = target->size[layout];
	size_t links = 0;

	rule->condition = condition_of(type->direction);
	rule->count_flags = type->count_flags;
	rule->count = type->count ?: 1;
	rule->count_at = type->count_at[layout];
	rule->count_size = type->count_size[layout]				    ?:
				   type->count_flags & (COUNT_WIDE | COUNT_POINTED) ? 8 :
										      4;
	rule->grows = target->flags & TYPE_GROWS;
	if (target->flags & TYPE_BYTES) {
		rule->header_size = size;
		rule->element_size = 1;
		rule->limit = target->most;
	} else if (pointer_is_to_array(type)) {
		rule->element_size = size;
		rule->limit = (uint16_t)(size * MIN(MOST_ELEMENTS, MOST_ARRAY_BYTES / size));
	} else {
		rule->element_size = rule->limit = target->most ?: size;
	}
	add_links(plan, rule, &links, target, layout, (struct copy_link){ 0, (uint8_t)size });
}

static int compare_cases(const void *left, const void *right)
{
	const struct copy_case *a = left, *b = right;

	return (a->value > b->value) - (a->value < b->value);
}

/* Returns the rule that all cases have, or -1 if they differ. */
static int plan_choice(struct copy_plan *plan, struct copy_rule *rule,
		       const struct argument_type *type, enum layout layout)
{
	struct copy_case *cases;

	/* First the rules of the cases, which may have cases of their own. */
	rule->otherwise = copy_plan_add(plan, type->target, layout);
	for (const struct type_case *each = type->cases; each->type; each++)
		copy_plan_add(plan, each->type, layout);
	rule->selector = type->selector;
	rule->shift = type->shift;
	rule->mask = type->mask;
	rule->first_case = (uint16_t)plan->case_count;
	cases = plan->copies.cases + rule->first_case;
	for (const struct type_case *each = type->cases; each->type; each++) {
		uint16_t chosen = copy_plan_add(plan, each->type, layout);

		if (chosen == rule->otherwise || choice_find(type, each->value) != each->type)
			continue;
		assert(plan->case_count < COPY_CASES);
		plan->case_count++;
		cases[rule->case_count++] = (struct copy_case){ each->value, chosen };
	}
	qsort(cases, rule->case_count, sizeof(*cases), compare_cases);
	return rule->case_count ? -1 : rule->otherwise;
}

uint16_t copy_plan_add(struct copy_plan *plan, const struct argument_type *type, enum layout layout)
{
	uint64_t key = (uintptr_t)type + layout;
	struct copy_rule rule = { 0 }, *known;
	int index = -1;

	if (type->capture != CAPTURE_BY_RULE)
		return 0;
	known = map_get(&plan->known, key);
	if (known)
		return (uint16_t)(known - plan->copies.rules);
	if (type->cases)
		index = plan_choice(plan, &rule, type, layout);
	else if (type->direction)
		plan_pointer(plan, &rule, type, layout);
	else
		index = copy_plan_add(plan, type->target, layout);
	if (index < 0) {
		index = (int)++plan->last_rule;
		assert(index < COPY_RULES);
		plan->copies.rules[index] = rule;
	}
	map_put(&plan->known, key, &plan->copies.rules[index]);
	return (uint16_t)index;
}

void copy_plan_free(struct copy_plan *plan)
{
	map_free(&plan->known, NULL);
}
