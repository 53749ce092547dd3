#include <ttop/explain/findings.h>
#include <ttop/formats/findings.h>

#include "json_line.h"

struct findings_sink {
	struct sink sink;
	struct output *output;
	struct sink *json; /* writes the frame of JSON; NULL for text */
	struct findings *findings;
	size_t limit;
};

static struct findings_sink *findings_of(struct sink *sink)
{
	return container_of(sink, struct findings_sink, sink);
}

static int begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	struct sink *json = findings_of(sink)->json;

	return json ? json->class->begin(json, info, err) : 0;
}

static int add_event(struct sink *sink, const struct event *event, struct error *err)
{
	struct sink *json = findings_of(sink)->json;

	findings_add(findings_of(sink)->findings, event);
	if (json && event->flags & (EVENT_GAP | EVENT_LOST_ROWS))
		return json->class->write(json, event, err);
	return 0;
}

static int flush(struct sink *sink, struct error *err)
{
	return output_flush(findings_of(sink)->output, err);
}

static int write_json(struct output *output, const struct finding *finding, size_t rank,
		      struct error *err)
{
	struct json_line line = json_begin_line(output, "finding");

	json_add_number(&line, "rank", VALUE_UNSIGNED, rank);
	json_add_text(&line, "kind", finding_kind_name(finding->kind));
	json_add_text(&line, "text", finding->text);
	json_add_texts(&line, "evidence", &finding->evidence);
	json_add_text(&line, "next", finding->next);
	json_add_number(&line, "count", VALUE_UNSIGNED, finding->count);
	json_add_number(&line, "time_ns", VALUE_UNSIGNED, finding->event->time_ns);
	json_add_thread(&line, finding->event);
	if (finding->others.count) {
		buffer_add_text(line.out, "\"others\":[");
		vector_for_each(other, &finding->others) {
			buffer_add_char(line.out, '{');
			json_add_thread(&line, *other);
			json_close_with(&line, "},");
		}
		json_close_with(&line, "],");
	}
	return json_end_line(&line, output, err);
}

static int end(struct sink *base, const struct totals *totals, struct error *err)
{
	struct findings_sink *sink = findings_of(base);
	struct finding_list list = findings_rank(sink->findings, sink->limit);
	int result = 0;

	if (!sink->json)
		finding_list_format(&sink->output->pending, &list);
	for (size_t i = 0; sink->json && i < list.count && !result; i++)
		result = write_json(sink->output, &list.items[i], i + 1, err);
	finding_list_free(&list);
	if (result)
		return result;
	return sink->json ? sink->json->class->end(sink->json, totals, err) : flush(base, err);
}

static void free_sink(struct sink *base)
{
	struct findings_sink *sink = findings_of(base);

	if (sink->json)
		sink->json->class->free(sink->json);
	findings_free(sink->findings);
	free(sink);
}

struct sink *findings_sink_alloc(struct output *output, bool json, size_t limit)
{
	static const struct sink_class class = { begin, add_event, flush, end, free_sink };
	struct findings_sink *sink = xnew(struct findings_sink);

	*sink = (struct findings_sink){
		{ &class }, output, json ? json_sink_alloc(output) : NULL, findings_alloc(), limit
	};
	return &sink->sink;
}
