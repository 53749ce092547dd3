/* Where events go in order and with their final names: text, JSON, folded stacks, a recording. */
#pragma once

#include <ttop/base/error.h>
#include <ttop/event/event.h>
#include <ttop/event/trace_info.h>

struct sink;

/* All run on one thread. After a failure only free() is called. */
struct sink_class {
	int (*begin)(struct sink *sink, const struct trace_info *info, struct error *err);
	/* Gaps and quiet events come too. */
	int (*write)(struct sink *sink, const struct event *event, struct error *err);
	/* When there is nothing more to write for now, and at least twice a second. */
	int (*flush)(struct sink *sink, struct error *err);
	int (*end)(struct sink *sink, const struct totals *totals, struct error *err);
	void (*free)(struct sink *sink);
};

/* Embed it in the writer's own state. */
struct sink {
	const struct sink_class *class;
};
