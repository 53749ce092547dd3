/* What perf record wrote, into an engine, and its events into everything that prints or exports. */
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/engine/engine.h>
#include <ttop/engine/recorded.h>
#include <ttop/formats/exports.h>
#include <ttop/formats/perf_import.h>
#include <ttop/sources/sources.h>
#include <unistd.h>

#define FIRST_BYTES 32
#define MAX_EVENTS 200

struct run {
	struct perf_import *import;
	struct engine *engine;
	struct replay_status progress;
};

static void append_all(void *context)
{
	struct run *run = context;

	while (run->progress.events < MAX_EVENTS &&
	       perf_import_append(run->import, run->engine, &run->progress))
		;
}

static void print_events(struct run *run, struct cursor *cursor)
{
	struct output printed = { .fd = memfd_create("printed", 0), .name = "printed" };
	struct output binary = { .fd = memfd_create("binary", 0), .name = "binary" };
	struct sink *sinks[] = { text_sink_alloc(&printed), json_sink_alloc(&printed),
				 trace_json_sink_alloc(&printed), pprof_sink_alloc(&binary, NULL) };
	struct buffer text = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
		sinks[i]->class->begin(sinks[i], &perf_import_outline(run->import)->info, &err);
	for (const struct event *event; (event = cursor_next(cursor));)
		for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
			sinks[i]->class->write(sinks[i], event, &err);
	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++) {
		sinks[i]->class->end(sinks[i], &(struct totals){ 0 }, &err);
		sinks[i]->class->free(sinks[i]);
	}
	/* No file may get an escape character to a terminal. */
	file_read(&text, 4 * MIB, "/proc/self/fd/%d", printed.fd);
	if (memchr(text.data, '\033', text.length))
		abort();
	buffer_free(&text);
	output_close(&printed);
	output_close(&binary);
}

static void replay(struct run *run)
{
	struct engine_options options = { 0 };
	struct error err;

	memcpy(options.classes, source_classes, sizeof(options.classes));
	run->engine = engine_alloc(&options, &err);

	struct cursor *cursor = cursor_alloc(engine_store(run->engine));

	engine_start_recorded(run->engine, &perf_import_outline(run->import)->info);
	while (run->progress.events < MAX_EVENTS && perf_import_load(run->import, &run->progress))
		capture_call(run->engine, append_all, run);
	perf_import_finish(run->import, run->engine, "input", &run->progress);
	capture_flush(run->engine);
	print_events(run, cursor);
	cursor_free(cursor);
	perf_import_free(run->import);
	engine_free(run->engine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer start = { 0 };
	struct run run = { 0 };
	int input = memfd_create("input", 0);
	struct error err;

	file_write_all(input, data, size);
	buffer_add(&start, data, MIN(size, FIRST_BYTES));
	lseek(input, (off_t)start.length, SEEK_SET);
	if (perf_import_recognises(&start) &&
	    (run.import = perf_import_open(input, -1, &start, &err)))
		replay(&run);
	buffer_free(&start);
	close(input);
	return 0;
}
