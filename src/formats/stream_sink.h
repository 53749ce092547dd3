/* What the text and JSON sinks share: each event is formatted and written as it comes. */
#pragma once

#include <ttop/aggregate/groups.h>
#include <ttop/formats/output.h>

#define REMEMBERED_TEXTS 4096

struct stream_sink {
	struct sink sink;
	struct output *output;
	struct trace_info info;
	/* Most events repeat a callchain, and formatting one costs more than all the rest. */
	struct remembered_text {
		uint64_t key;
		struct buffer text;
	} remembered[REMEMBERED_TEXTS];
	struct groups lost_rows; /* for JSON's summary */
};

struct sink *stream_sink_alloc(const struct sink_class *class, struct output *output);
int stream_sink_flush(struct sink *sink, struct error *err);
void stream_sink_free(struct sink *sink);

static inline struct stream_sink *stream_sink_of(struct sink *sink)
{
	return container_of(sink, struct stream_sink, sink);
}

/* Adds the text remembered for @key to the output, if there is one. */
bool stream_sink_recall(struct stream_sink *sink, uint64_t key);
/* Remembers for @key what was added to the output since it had @start bytes. */
void stream_sink_remember(struct stream_sink *sink, uint64_t key, size_t start);
