#include "stream_sink.h"

#include <ttop/base/memory.h>

#define LONGEST_REMEMBERED (8 * KIB)
#define MAX_LOST_GROUPS 100000

struct sink *stream_sink_alloc(const struct sink_class *class, struct output *output)
{
	struct stream_sink *sink = xnew(struct stream_sink);

	sink->sink.class = class;
	sink->output = output;
	groups_init(&sink->lost_rows, &(struct groups_options){ { "pid", "name", "errno" },
								.limit = MAX_LOST_GROUPS,
								.example = EXAMPLE_FIRST });
	return &sink->sink;
}

int stream_sink_flush(struct sink *sink, struct error *err)
{
	return output_flush(stream_sink_of(sink)->output, err);
}

void stream_sink_free(struct sink *sink)
{
	for (size_t i = 0; i < REMEMBERED_TEXTS; i++)
		buffer_free(&stream_sink_of(sink)->remembered[i].text);
	groups_clear(&stream_sink_of(sink)->lost_rows);
	free(stream_sink_of(sink));
}

bool stream_sink_recall(struct stream_sink *sink, uint64_t key)
{
	const struct remembered_text *entry = &sink->remembered[key % REMEMBERED_TEXTS];

	if (entry->key != key || !entry->text.length)
		return false;
	buffer_add(&sink->output->pending, entry->text.data, entry->text.length);
	return true;
}

void stream_sink_remember(struct stream_sink *sink, uint64_t key, size_t start)
{
	struct remembered_text *entry = &sink->remembered[key % REMEMBERED_TEXTS];
	const struct buffer *pending = &sink->output->pending;

	if (pending->length == start || pending->length - start > LONGEST_REMEMBERED)
		return;
	entry->key = key;
	buffer_clear(&entry->text);
	buffer_add(&entry->text, pending->data + start, pending->length - start);
}
