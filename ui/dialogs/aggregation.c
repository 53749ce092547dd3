/* Choosing the fields that make the top view's groups, and the number that weighs the events. */
#include <ttop/base/hash.h>
#include <ttop/engine/event_types.h>

#include "common.h"
#include "ui/screen/screen_private.h"
#include "ui/views/top.h"

/* How far back the fields to offer are looked for. */
#define SAMPLED_EVENTS 5000

static void offer_field(struct choices *choices, const struct event *event,
			const struct field *field)
{
	bool is_hidden = field->group && (field_kind_of(field->name) != KIND_VALUE ||
					  event_type_field(event->type, field->name) != field);
	char *name = xasprintf("%s%s%s", is_hidden ? field->group : "", is_hidden ? "." : "",
			       field->name);
	struct buffer sample = { 0 };
	bool known = false;

	vector_for_each(choice, choices)
		known |= choice->id == hash_text(name);
	if (!known) {
		buffer_add_text(&sample, "such as ");
		value_format(&sample, event_value(event, field->slot), false);
		choices_add(choices, name, buffer_text(&sample), hash_text(name));
	}
	buffer_free(&sample);
	free(name);
}

/* Times come first, then the other top-level fields, then the arguments. */
static int rank_of(const struct field *field)
{
	return field_is_time(field->name) ? 0 : field->group ? 2 : 1;
}

/* The fields that the latest events have filled. */
static void offer_fields(struct pane *pane, bool quantities, struct choices *choices)
{
	const struct history *history = &pane->history;
	uint64_t first = history->end - MIN(history->end - history->first, SAMPLED_EVENTS);
	struct map offered = { 0 };

	for (int rank = 0; rank <= 2; rank++) {
		for (uint64_t number = history->end; number-- > first;) {
			const struct event *event = history_at(history, number);
			size_t count = event->flags & (EVENT_GAP | EVENT_QUIET) ?
					       0 :
					       event->type->field_count;

			for (size_t i = 0; i < count; i++) {
				const struct field *field = &event->type->fields[i];
				struct value value = event_value(event, field->slot);

				if (rank_of(field) == rank && !(field->flags & FIELD_INTERNAL) &&
				    (quantities ? value_is_quantity(value) :
						  value.kind != VALUE_NONE) &&
				    !map_put(&offered, (uintptr_t)field, pane))
					offer_field(choices, event, field);
			}
		}
	}
	map_free(&offered, NULL);
}

static int check_name(struct pane *pane, const char *name, struct error *err)
{
	struct name_list known = { 0 };

	engine_list_fields(pane->engine, &known);

	int result = field_check_name(name, &known, err);

	name_list_free(&known);
	return result;
}

static int group_by(void *pane, const char *text, size_t *column, struct error *err)
{
	struct name_list names = { 0 };
	const char *keys[MAX_GROUP_KEYS] = { NULL };
	int result = field_list_parse(&names, text, MAX_GROUP_KEYS, err);

	*column = NO_COLUMN;
	for (size_t i = 0; i < names.count && !result; i++) {
		keys[i] = names.items[i];
		result = check_name(pane, keys[i], err);
	}
	if (!result && pane_view(pane)->class->group_by)
		pane_view(pane)->class->group_by(pane_view(pane), keys);
	else if (!result)
		top_group_by(pane, keys);
	name_list_free(&names);
	return result;
}

static size_t complete_field(void *pane, const char *text, struct name_list *words)
{
	static const char *const common[] = { "comm",	"pid",	  "tid",       "uid",
					      "cpu",	"name",	  "caller",    "stack",
					      "failed", "cgroup", "container", "pod" };
	struct choices choices = { 0 };
	size_t start = strlen(text);

	for (size_t i = 0; i < ARRAY_SIZE(common); i++)
		name_list_add(words, common[i]);
	offer_fields(pane, false, &choices);
	vector_for_each(choice, &choices)
		name_list_add(words, choice->name);
	choices_free(&choices);
	while (start && !strchr(", ", text[start - 1]))
		start--;
	return start;
}

static bool has_groups(struct pane *pane)
{
	for (size_t i = 0; i < MAX_VIEWS; i++)
		if (pane->view_classes[i] == &top_view)
			return true;
	screen_notice(pane->screen, "This pane has no events to group or sum.");
	return false;
}

void group_prompt_open(struct pane *pane)
{
	if (has_groups(pane))
		prompt_open(pane->screen,
			    &(struct prompt_options){ .label = "Group by fields (Tab lists them)",
						      .context = pane,
						      .accept = group_by,
						      .complete = complete_field });
}

static int choose_sum(void *context, const struct choice *choice, const char *typed,
		      struct error *err)
{
	struct pane *pane = context;

	if (!choice && (field_check_summable(typed, err) || check_name(pane, typed, err)))
		return -1;
	pane_set_sum(pane, !choice ? typed : choice->id ? choice->name : NULL);
	if (!pane_view(pane)->class->adds_up)
		pane_show_view(pane, &top_view);
	return 0;
}

void sum_picker_open(struct pane *pane)
{
	struct picker_options options = { "Sum a number, and weigh top, tree and flame graph by it",
					  .accepts_typed = true, .context = pane,
					  .choose = choose_sum };

	if (!has_groups(pane))
		return;
	if (pane->sum)
		choices_add(&options.ready, "(nothing)", "only count the events", 0);
	offer_fields(pane, true, &options.ready);
	picker_open(pane->screen, &options);
}
