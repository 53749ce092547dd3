/* Between perf.data files and events, in both directions. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/formats/perf_data.h>
#include <ttop/formats/recording.h>
#include <unistd.h>

#include "names.h"
#include "rounds.h"

/* Bounds the rows that a small, malicious file can make ttop produce. */
#define CONVERSION_MAX_READINGS 20000000

struct data_sink {
	struct sink sink;
	struct sink *table;
	struct output *output;
	struct perf_data_writer *writer;
	struct grid_builder builder;
	bool has_round;
};

static struct data_sink *data_sink_of(struct sink *sink)
{
	return container_of(sink, struct data_sink, sink);
}

static int data_sink_begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	struct data_sink *data = data_sink_of(sink);

	data->writer = perf_data_writer_alloc(data->output, info);
	return data->table ? data->table->class->begin(data->table, info, err) : 0;
}

static int data_sink_write(struct sink *sink, const struct event *event, struct error *err)
{
	struct data_sink *data = data_sink_of(sink);

	if (grid_builder_feed(&data->builder, event) && data->builder.has_rows) {
		if (perf_data_write_round(data->writer, &data->builder.grid, err))
			return -1;
		data->has_round = true;
	}
	return data->table ? data->table->class->write(data->table, event, err) : 0;
}

static int data_sink_flush(struct sink *sink, struct error *err)
{
	struct sink *table = data_sink_of(sink)->table;

	return table ? table->class->flush(table, err) : 0;
}

static int data_sink_end(struct sink *sink, const struct totals *totals, struct error *err)
{
	struct data_sink *data = data_sink_of(sink);

	if (data->table && data->table->class->end(data->table, totals, err))
		return -1;
	if (!data->has_round)
		return error_set(err, "%s is empty: there were no counts to put in it.",
				 data->output->name);
	return 0;
}

static void data_sink_free(struct sink *sink)
{
	struct data_sink *data = data_sink_of(sink);

	if (data->table)
		data->table->class->free(data->table);
	perf_data_writer_free(data->writer);
	grid_builder_free(&data->builder);
	free(data);
}

struct sink *perf_data_sink_alloc(struct output *output, struct sink *table)
{
	static const struct sink_class class = {
		.begin = data_sink_begin,
		.write = data_sink_write,
		.flush = data_sink_flush,
		.end = data_sink_end,
		.free = data_sink_free,
	};
	struct data_sink *data = xnew(struct data_sink);

	data->sink.class = &class;
	data->table = table;
	data->output = output;
	return &data->sink;
}

int perf_data_save(struct engine *engine, struct output *output, struct error *err)
{
	struct trace_info info = engine_info(engine);
	struct perf_data_writer *writer = perf_data_writer_alloc(output, &info);
	struct grid_builder builder = { 0 };
	struct history history = { 0 };
	int result;

	history_refresh(&history, engine_store(engine), SOURCE_COUNTERS);
	/* Two, since the last may be incomplete. */
	for (uint64_t number = grid_find_rounds(&history, 0, 2); number < history.end; number++)
		grid_builder_feed(&builder, history_at(&history, number));
	builder.grid.interval_ms = 0;
	if (builder.grid.counters.count)
		result = perf_data_write_round(writer, &builder.grid, err);
	else
		result = error_set(err, "there are no counts to save yet. Start counting with x.");
	history_release(&history);
	grid_builder_free(&builder);
	perf_data_writer_free(writer);
	return result;
}

struct conversion {
	struct perf_data_visitor visitor;
	struct round_emitter emitter;
	struct output output;
	struct sink *recorder;
	struct event *event; /* room for one */
	VECTOR(struct event_type *) types;
	uint64_t readings;
	bool failed;
	struct error *err;
};

static const struct event_type *copy_type(struct round_emitter *emitter,
					  const struct event_type *model)
{
	size_t name_size = model->name ? strlen(model->name) + 1 : 0;
	struct event_type *type = xmalloc(sizeof(*type) + name_size);

	*type = *model;
	if (model->name)
		type->name = memcpy(type + 1, model->name, name_size);
	vector_push(&container_of(emitter, struct conversion, emitter)->types, type);
	return type;
}

static void record_event(struct round_emitter *emitter, const struct event *head,
			 const struct value *values, size_t count)
{
	struct conversion *conversion = container_of(emitter, struct conversion, emitter);
	struct sink *recorder = conversion->recorder;

	event_pack(conversion->event, head, values, count);
	conversion->failed = conversion->failed ||
			     recorder->class->write(recorder, conversion->event, conversion->err);
}

static int record_round(struct perf_data_visitor *visitor, const struct count_grid *grid,
			struct error *err)
{
	struct conversion *conversion = container_of(visitor, struct conversion, visitor);
	struct sink *recorder = conversion->recorder;

	if (!conversion->readings)
		conversion->failed = recorder->class->begin(recorder, &visitor->info, err);
	conversion->readings += grid->counters.count * grid_cell_count(grid);
	if (conversion->readings > CONVERSION_MAX_READINGS)
		return error_set(err, "passes the limit of %d readings. Read it with perf.",
				 CONVERSION_MAX_READINGS);
	round_emit(&conversion->emitter, grid, true);
	return conversion->failed ? error_set(err, "cannot be converted: %s", err->text) : 0;
}

static int convert(int input, int output, struct error *err)
{
	struct conversion conversion = {
		.visitor = { .info.version = PACKAGE_VERSION,
			     .name_counter = counter_find_name,
			     .on_round = record_round },
		.emitter = { &counters_source_class, .add_type = copy_type, .emit = record_event },
		.output = { .fd = output, .name = "a file in memory" },
		.event = xmalloc(event_size(EVENT_MAX_VALUES)),
		.err = err,
	};
	struct sink *recorder = conversion.recorder =
		recording_sink_alloc(NULL, &conversion.output);
	int result = perf_data_read(input, &conversion.visitor, err);

	if (!result)
		result = recorder->class->end(recorder, &(struct totals){ 0 }, err);
	recorder->class->free(recorder);
	round_emitter_free(&conversion.emitter);
	vector_for_each(type, &conversion.types)
		free(*type);
	vector_free(&conversion.types);
	buffer_free(&conversion.output.pending);
	free(conversion.event);
	return result;
}

int perf_data_convert(const char *path, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");
	int input = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int output = input < 0 ? -1 : memfd_create("perf.data", MFD_CLOEXEC);

	if (output < 0) {
		error_set(err, "cannot open %s: %s.", path, strerror(errno));
	} else if (convert(input, output, err)) {
		error_set(err, "%s %s", is_stdin ? "standard input" : path, err->text);
		file_close(&output);
	} else {
		lseek(output, 0, SEEK_SET);
	}
	file_close(&input);
	return output;
}
