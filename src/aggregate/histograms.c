#include <ttop/aggregate/histograms.h>

static struct histogram *own_histogram(struct group *group)
{
	return &container_of(group, struct histogram_group, group)->histogram;
}

static void release(struct group *group)
{
	histogram_free(own_histogram(group));
}

void histograms_init(struct histograms *histograms, const char *field,
		     const char *const keys[MAX_GROUP_KEYS], const char *sum)
{
	struct groups_options options = { .sum = sum,
					  .limit = MAX_HISTOGRAMS,
					  .example = EXAMPLE_FIRST,
					  .group_size = sizeof(struct histogram_group),
					  .release = release };

	memcpy(options.keys, keys, sizeof(options.keys));
	*histograms = (struct histograms){ .field = field_reader_of(field) };
	groups_init(&histograms->groups, &options);
}

void histograms_free(struct histograms *histograms)
{
	groups_clear(&histograms->groups);
	field_reader_free(&histograms->field);
	*histograms = (struct histograms){ 0 };
}

/* A tracepoint's own "pid" or "cpu" is meant before the one that every event has. */
static struct value read_number(struct field_reader *reader, const struct event *event)
{
	const struct field *own =
		reader->kind == KIND_VALUE ? NULL : event_type_field(event->type, reader->name);

	return own ? event_value(event, own->slot) : field_read(reader, event);
}

void histograms_add(struct histograms *histograms, const struct event *event)
{
	if (event->flags & (EVENT_GAP | EVENT_QUIET))
		return;

	struct value value = read_number(&histograms->field, event);

	if (value_is_number(value))
		histogram_add(own_histogram(groups_add(&histograms->groups, event)), value);
	else
		histograms->without_number++;
}
