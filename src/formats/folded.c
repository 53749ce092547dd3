/* One line for each distinct callchain, outermost first, with its count. */
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/formats/output.h>
#include <ttop/process/task.h>

/* Beyond this the lines so far are written; flame graph tools add up repeated ones. */
#define MAX_HELD_BYTES (64 * MIB)

struct folded_line {
	uint64_t count;
	char text[];
};

struct folded_sink {
	struct sink sink;
	struct output *output;
	struct map by_event, by_text; /* the second owns the lines */
	size_t held_bytes;
	struct buffer text;
	VECTOR(struct stack_line) lines;
};

static struct folded_sink *folded_of(struct sink *sink)
{
	return container_of(sink, struct folded_sink, sink);
}

/* Ends the part that began at @start, which must not hold the separator. */
static void end_part(struct buffer *text, size_t start)
{
	for (size_t i = start; i < text->length; i++)
		if (text->data[i] == ';')
			text->data[i] = ':';
	buffer_add_char(text, ';');
}

static void add_part(struct buffer *text, const char *part)
{
	size_t start = text->length;

	if (!part)
		return;
	escape_c_string(text, part);
	end_part(text, start);
}

static void format_event(struct folded_sink *sink, const struct event *event)
{
	struct buffer *text = &sink->text;
	const char *name = event->type->name, *innermost = NULL;

	sink->lines.count = 0;
	for (struct stack_line line = { 0 }; stack_next_line(event->stack, &line);)
		vector_push(&sink->lines, line);
	add_part(text, event->task ? event->task->comm : "all");
	for (size_t i = sink->lines.count; i-- > 0;) {
		size_t start = text->length;

		text_format_function(text, &sink->lines.items[i]);
		end_part(text, start);
		innermost = sink->lines.items[i].name->symbol;
	}
	if (name && !(innermost && !strcmp(innermost, name)))
		add_part(text, name);
	add_part(text, value_text(event_role(event, ROLE_ERRNO)));
	text->length--;
}

static struct folded_line *line_of_text(struct folded_sink *sink)
{
	const char *text = buffer_text(&sink->text);
	struct folded_line *line = map_get(&sink->by_text, hash_text(text));

	if (!line) {
		line = xcalloc(1, sizeof(*line) + sink->text.length + 1);
		memcpy(line->text, text, sink->text.length);
		map_put(&sink->by_text, hash_text(text), line);
		sink->held_bytes += sink->text.length;
	}
	buffer_clear(&sink->text);
	return line;
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp((*(struct folded_line *const *)a)->text,
		      (*(struct folded_line *const *)b)->text);
}

static int write_lines(struct folded_sink *sink, struct error *err)
{
	VECTOR(struct folded_line *) sorted = { 0 };
	int result = 0;

	map_for_each(entry, &sink->by_text)
		vector_push(&sorted, entry->value);
	vector_sort(&sorted, compare_lines);
	for (size_t i = 0; i < sorted.count && !result; i++) {
		buffer_printf(&sink->output->pending, "%s %" PRIu64 "\n", sorted.items[i]->text,
			      sorted.items[i]->count);
		result = output_spill(sink->output, err);
	}
	vector_free(&sorted);
	map_free(&sink->by_event, NULL);
	map_free(&sink->by_text, free);
	sink->held_bytes = 0;
	return result ? result : output_flush(sink->output, err);
}

static int write_event(struct sink *base, const struct event *event, struct error *err)
{
	struct folded_sink *sink = folded_of(base);

	if (event->flags & EVENT_GAP) {
		buffer_add_text(&sink->text, "[lost]");
		line_of_text(sink)->count += event_value(event, GAP_COUNT).as.number;
	}
	if (event->flags & (EVENT_GAP | EVENT_QUIET))
		return 0;

	uint64_t key = hash_add(hash_text(event->task ? event->task->comm : NULL), event->type->id);

	key = hash_add(key, event->stack ? event->stack->code_hash : 0);
	key = hash_add(key, value_hash(event_role(event, ROLE_ERRNO)));

	struct folded_line *line = map_get(&sink->by_event, key);

	if (!line) {
		format_event(sink, event);
		line = line_of_text(sink);
		map_put(&sink->by_event, key, line);
		sink->held_bytes += 4 * sizeof(struct map_entry);
	}
	line->count++;
	return sink->held_bytes > MAX_HELD_BYTES ? write_lines(sink, err) : 0;
}

static int begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	return 0;
}

static int flush(struct sink *sink, struct error *err)
{
	return 0;
}

static int end(struct sink *sink, const struct totals *totals, struct error *err)
{
	return write_lines(folded_of(sink), err);
}

static void free_sink(struct sink *base)
{
	struct folded_sink *sink = folded_of(base);

	map_free(&sink->by_event, NULL);
	map_free(&sink->by_text, free);
	buffer_free(&sink->text);
	vector_free(&sink->lines);
	free(sink);
}

struct sink *folded_sink_alloc(struct output *output)
{
	static const struct sink_class class = { begin, write_event, flush, end, free_sink };
	struct folded_sink *sink = xnew(struct folded_sink);

	sink->sink.class = &class;
	sink->output = output;
	return &sink->sink;
}
