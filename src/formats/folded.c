/* One line for each distinct callchain, outermost first, with its count or sum. */
#include <ttop/aggregate/callees.h>
#include <ttop/aggregate/groups.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/formats/output.h>
#include <ttop/process/task.h>

/* Beyond this the lines so far are written; flame graph tools add up repeated ones. */
#define MAX_HELD_BYTES (64 * MIB)

/* Callchains that differ only in their source lines are separate groups with equal text. */
struct folded_line {
	struct group group;
	char *text;
};

struct folded_sink {
	struct sink sink;
	struct output *output;
	struct groups groups;
	size_t held_bytes;
	struct buffer text;
	VECTOR(struct stack_line) lines;
	struct graph_calls calls;
	VECTOR(size_t) path_lengths; /* in @text, of a call graph's function and its open callees */
};

static struct folded_line *line_of(struct group *group)
{
	return container_of(group, struct folded_line, group);
}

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

		stack_format_function(text, &sink->lines.items[i]);
		end_part(text, start);
		innermost = sink->lines.items[i].name->symbol;
	}
	if (name && !(innermost && !strcmp(innermost, name)))
		add_part(text, name);
	add_part(text, value_text(event_role(event, ROLE_ERRNO)));
	text->length--;
}

/* Gives a new group the text that was just made. */
static void take_text(struct folded_sink *sink, struct group *group)
{
	line_of(group)->text = xstrdup(buffer_text(&sink->text));
	sink->held_bytes += sink->text.length + sizeof(struct folded_line);
	buffer_clear(&sink->text);
}

static void free_text(struct group *group)
{
	free(line_of(group)->text);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(line_of(*(struct group *const *)a)->text,
		      line_of(*(struct group *const *)b)->text);
}

static int write_lines(struct folded_sink *sink, struct error *err)
{
	struct groups *groups = &sink->groups;
	struct group **all = groups->all.items;
	long double size = 0;
	int result = 0;

	vector_sort(&groups->all, compare_lines);
	for (size_t i = 0; i < groups->all.count && !result; i++) {
		size += weight_size(&groups->weight, &all[i]->amount);
		if (i + 1 < groups->all.count && !compare_lines(&all[i], &all[i + 1]))
			continue;
		if (size > 0)
			buffer_printf(&sink->output->pending, "%s %.0Lf\n", line_of(all[i])->text,
				      size);
		size = 0;
		result = output_spill(sink->output, err);
	}
	groups_clear(groups);
	sink->held_bytes = 0;
	return result ? result : output_flush(sink->output, err);
}

/* Adds @ns to the line that the text so far makes, without its last separator. */
static void add_time(struct folded_sink *sink, uint64_t ns)
{
	const struct buffer *text = &sink->text;
	struct group *group = groups_add_amount(&sink->groups, hash_bytes(text->data, text->length),
						&(struct amount){ ns, 0, ns });

	vector_push(&sink->path_lengths, text->length);
	if (line_of(group)->text)
		return;
	line_of(group)->text = xstrndup(text->data, text->length - 1);
	sink->held_bytes += text->length + sizeof(struct folded_line);
}

/* Each function of a call graph gets the nanoseconds that were its own. */
static void add_call_graph(struct folded_sink *sink, const struct event *event)
{
	format_event(sink, event);
	buffer_add_char(&sink->text, ';');
	sink->path_lengths.count = 0;
	add_time(sink, sink->calls.own_ns);
	vector_for_each(call, &sink->calls) {
		sink->path_lengths.count = call->depth;
		sink->text.length = sink->path_lengths.items[call->depth - 1];
		add_part(&sink->text, call->name);
		add_time(sink, call->own_ns);
	}
	buffer_clear(&sink->text);
}

static int write_event(struct sink *base, const struct event *event, struct error *err)
{
	struct folded_sink *sink = folded_of(base);
	const char *sum = sink->groups.options.sum;
	struct group *group;

	/* The gaps count all lost events, so the rows that describe them must not count again. */
	if (event->flags & (EVENT_QUIET | EVENT_INTERIM))
		return 0;
	if (function_event_calls(event, &sink->calls) && (!sum || field_is_time(sum))) {
		add_call_graph(sink, event);
		return sink->held_bytes > MAX_HELD_BYTES ? write_lines(sink, err) : 0;
	}
	if (event->flags & EVENT_GAP) {
		uint64_t count = event_value(event, GAP_COUNT).as.number;

		group = groups_add_amount(&sink->groups, 0, &(struct amount){ count, count });
	} else {
		group = groups_add(&sink->groups, event);
	}
	if (line_of(group)->text)
		return 0;
	if (event->flags & EVENT_GAP)
		buffer_add_text(&sink->text, "[lost]");
	else
		format_event(sink, event);
	take_text(sink, group);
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

	groups_clear(&sink->groups);
	buffer_free(&sink->text);
	vector_free(&sink->lines);
	vector_free(&sink->calls);
	vector_free(&sink->path_lengths);
	free(sink);
}

struct sink *folded_sink_alloc(struct output *output, const char *sum)
{
	static const struct sink_class class = { begin, write_event, flush, end, free_sink };
	struct folded_sink *sink = xnew(struct folded_sink);

	sink->sink.class = &class;
	sink->output = output;
	groups_init(&sink->groups,
		    &(struct groups_options){ { "comm", "name", "errno", "stack" },
					      sum,
					      .skips_negative = true,
					      .group_size = sizeof(struct folded_line),
					      .release = free_text });
	return &sink->sink;
}
