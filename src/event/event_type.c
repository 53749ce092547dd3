#include <string.h>
#include <ttop/base/memory.h>
#include <ttop/event/event.h>

static const char *const role_names[ROLE_COUNT] = {
	[ROLE_ERRNO] = "errno",
	[ROLE_DURATION] = "duration_ns",
	[ROLE_PATH] = "path",
	[ROLE_SUBJECT] = "subject",
};

static size_t text_size(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static const char *place_text(char **room, const char *text)
{
	if (!text)
		return NULL;

	const char *copy = memcpy(*room, text, text_size(text));

	*room += text_size(text);
	return copy;
}

static bool is_in_group(const struct field *field, const char *group)
{
	return field->group && !strcmp(field->group, group);
}

/* The text also belongs to the other names of the same value, such as "subject". */
static void link_text(struct event_type *type, struct field *fields, const struct field *text)
{
	uint8_t slot = NO_SLOT;

	for (size_t i = 0; i < type->field_count; i++)
		if (is_in_group(&fields[i], "args") && !strcmp(fields[i].name, text->name))
			slot = fields[i].slot;
	for (size_t i = 0; i < type->field_count && slot != NO_SLOT; i++)
		if (fields[i].slot == slot)
			fields[i].text_slot = text->slot;
}

/* One block holds the type, its fields and all their names. */
struct event_type *event_type_copy(const struct event_type *model, uint32_t id)
{
	size_t count = model->field_count, names = text_size(model->kind) + text_size(model->name);

	for (size_t i = 0; i < count; i++)
		names += text_size(model->fields[i].name) + text_size(model->fields[i].group);

	struct event_type *type = xmalloc(sizeof(*type) + count * sizeof(struct field) + names);
	struct field *fields = (struct field *)(type + 1);
	char *room = (char *)(fields + count);

	*type = *model;
	type->id = id;
	type->kind = place_text(&room, model->kind);
	type->name = place_text(&room, model->name);
	type->fields = fields;
	memset(type->role_slots, NO_SLOT, sizeof(type->role_slots));
	for (size_t i = 0; i < count; i++) {
		const struct field *field = &model->fields[i];

		fields[i] = *field;
		fields[i].text_slot = 0;
		fields[i].name = place_text(&room, field->name);
		fields[i].group = place_text(&room, field->group);
		if (field->flags & FIELD_STARTS_DETAILS && !type->first_detail_slot)
			type->first_detail_slot = field->slot;
		for (enum field_role role = 0; role < ROLE_COUNT; role++)
			if (!field->group && !strcmp(field->name, role_names[role]))
				type->role_slots[role] = field->slot;
	}
	for (size_t i = 0; i < count; i++)
		if (is_in_group(&fields[i], TEXT_GROUP))
			link_text(type, fields, &fields[i]);
	return type;
}

void event_type_free(struct event_type *type)
{
	free(type);
}
