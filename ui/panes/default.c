/* The pane of a source that has none of its own: a column and a grouping for each field. */
#include <ctype.h>
#include <ttop/base/escape.h>
#include <ttop/base/map.h>

#include "ui/pane.h"

/* Time, thread and name stand before the fields, and the caller after them. */
#define LEADING_COLUMNS 3
#define MAX_FIELDS (MAX_COLUMNS - LEADING_COLUMNS - 1)
#define MAX_FIELD_WIDTH 40

#define COLUMN_NAME                                                           \
	{                                                                     \
		{ "NAME", 4, 32, .hides_if_empty = true }, "name", STYLE_NAME \
	}

struct default_pane {
	struct pane pane;
	struct pane_class class; /* with the two tables below */
	struct event_column columns[MAX_COLUMNS + 1];
	struct grouping groupings[MAX_FIELDS + 2];
	struct name_list fields, titles;
	struct map seen_types;
	uint64_t next_event;
};

static struct default_pane *default_of(struct pane *pane)
{
	return container_of(pane, struct default_pane, pane);
}

static void init(struct pane *pane)
{
	static const struct event_column columns[] = { COLUMN_TIME, COLUMN_THREAD, COLUMN_NAME,
						       COLUMN_CALLER };
	struct default_pane *own = default_of(pane);

	memcpy(own->columns, columns, sizeof(columns));
	own->groupings[0] =
		(struct grouping){ "call site", { COLUMN_COMM, COLUMN_NAME, COLUMN_CALLER } };
	own->class = *pane->class;
	own->class.columns = own->columns;
	own->class.groupings = own->groupings;
	pane->class = &own->class;
}

static void release(struct pane *pane)
{
	name_list_free(&default_of(pane)->fields);
	name_list_free(&default_of(pane)->titles);
	map_free(&default_of(pane)->seen_types, NULL);
}

static void add_field(struct default_pane *own, const char *field)
{
	size_t count = own->fields.count;
	struct event_column *column = &own->columns[LEADING_COLUMNS + count];
	struct buffer title = { 0 };

	vector_for_each(known, &own->fields)
		if (!strcmp(*known, field))
			return;
	/* A recording can give a field any name. */
	escape_c_string(&title, field);
	name_list_add(&own->fields, field);
	name_list_add(&own->titles, buffer_text(&title));

	char *upper = own->titles.items[count];

	for (char *at = upper; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	column[1] = column[0];
	*column = (struct event_column){
		{ upper, (int)MIN(title.length, MAX_FIELD_WIDTH), MAX_FIELD_WIDTH,
		  .hides_if_empty = true, .shrinks = true },
		own->fields.items[count],
	};
	own->groupings[1 + count] = (struct grouping){ upper, { *column } };
	buffer_free(&title);
}

static void tick(struct pane *pane)
{
	struct default_pane *own = default_of(pane);

	for (own->next_event = MAX(own->next_event, pane->history.first);
	     own->next_event < pane->history.end; own->next_event++) {
		const struct event *event = history_at(&pane->history, own->next_event);
		const struct event_type *type = event->type;

		if (event->flags & (EVENT_GAP | EVENT_QUIET) ||
		    map_put(&own->seen_types, type->id, own))
			continue;
		for (size_t i = 0; i < type->field_count && own->fields.count < MAX_FIELDS; i++)
			if (!(type->fields[i].flags & FIELD_INTERNAL))
				add_field(own, type->fields[i].name);
	}
}

const struct pane_class default_pane = {
	.size = sizeof(struct default_pane),
	.init = init,
	.release = release,
	.tick = tick,
};
