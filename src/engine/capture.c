#include <ttop/engine/capture.h>

#include "engine_private.h"
#include "loop.h"

struct copy {
	void *to;
	const void *from;
	size_t size;
};

void capture_bar_thread(bool barred)
{
	loop_bar_thread(barred);
}

void capture_call(struct engine *engine, job_function *job, void *context)
{
	loop_call(engine->loop, job, context);
}

static void publish_all(void *engine)
{
	emission_publish(engine, true);
}

void capture_flush(struct engine *engine)
{
	loop_flush(engine->loop);
	loop_call(engine->loop, publish_all, engine);
}

static void run_copy(void *context)
{
	const struct copy *copy = context;

	memcpy(copy->to, copy->from, copy->size);
}

void capture_copy(struct engine *engine, void *to, const void *from, size_t size)
{
	capture_call(engine, run_copy, &(struct copy){ to, from, size });
}

struct threads *engine_threads(struct engine *engine)
{
	return engine->threads;
}

struct symbols *engine_symbols(struct engine *engine)
{
	return engine->symbols;
}
