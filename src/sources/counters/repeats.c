/* --repeat: the mean of several runs, and how far it may be from the true one. */
#include <math.h>

#include "rounds.h"

/* Welford's running mean, whose squares do not cancel. */
struct series {
	uint64_t count, least, most;
	long double mean, squares;
};

struct row_series {
	struct series value, raw, enabled_ns, running_ns;
};

struct repeats {
	struct sink sink;
	struct trace_info info; /* of the first run */
	struct grid_builder builder;
	struct count_grid mean;	 /* it has a cell for each row of a counter */
	struct row_series *rows; /* in the order of the table */
	struct series elapsed_ns;
	uint64_t gaps;
};

static void series_add(struct series *series, uint64_t number)
{
	long double distance = (long double)number - series->mean;

	series->least = series->count ? MIN(series->least, number) : number;
	series->most = MAX(series->most, number);
	series->mean += distance / (long double)++series->count;
	series->squares += distance * ((long double)number - series->mean);
}

static uint64_t series_mean(const struct series *series)
{
	return (uint64_t)roundl(series->mean);
}

/* The standard error of the mean, which is what perf prints after "+-". */
static double series_error(const struct series *series)
{
	long double count = (long double)series->count;

	return count > 1 ? sqrt((double)(series->squares / (count - 1) / count)) : 0;
}

static struct repeats *repeats_of(struct sink *sink)
{
	return container_of(sink, struct repeats, sink);
}

static void begin_mean(struct repeats *repeats, const struct count_grid *grid)
{
	struct count_grid *mean = &repeats->mean;

	mean->breakdown = grid->breakdown;
	mean->start_ns = grid->start_ns;
	for (size_t part = 0; part < grid_part_count(grid); part++)
		vector_push(&mean->cpus,
			    grid->breakdown == BREAKDOWN_CPU ? grid->cpus.items[part] : ANY_CPU);
	vector_push(&mean->threads, (struct counted_thread){ ANY_THREAD, ANY_THREAD });
	vector_for_each(counter, &grid->counters)
		grid_add_counter(mean, counter);
	repeats->rows = xcalloc(mean->counters.count * mean->cpus.count, sizeof(*repeats->rows));
}

static void add_reading(struct row_series *row, struct reading reading)
{
	if (!reading.supported)
		return;
	series_add(&row->raw, reading.value);
	series_add(&row->enabled_ns, reading.enabled_ns);
	series_add(&row->running_ns, reading.running_ns);
	if (reading_is_counted(reading))
		series_add(&row->value, reading_scaled(reading));
}

static int take_event(struct sink *sink, const struct event *event, struct error *err)
{
	struct repeats *repeats = repeats_of(sink);
	const struct count_grid *grid = &repeats->builder.grid;

	repeats->gaps += (event->flags & EVENT_GAP) != 0;
	if (!grid_builder_feed(&repeats->builder, event) || !repeats->builder.has_rows)
		return 0;
	if (!repeats->rows)
		begin_mean(repeats, grid);

	size_t parts = grid_part_count(grid);
	struct row_series *row = repeats->rows;

	if (grid->counters.count != repeats->mean.counters.count ||
	    parts != repeats->mean.cpus.count)
		return error_set(err, "a CPU came or went between the runs. Repeat them.");
	vector_for_each(counter, &grid->counters)
		for (size_t part = 0; part < parts; part++)
			add_reading(row++, grid_sum(grid, counter, part));
	series_add(&repeats->elapsed_ns, grid->elapsed_ns);
	return 0;
}

static int begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	if (!repeats_of(sink)->rows)
		repeats_of(sink)->info = *info;
	return 0;
}

static int flush(struct sink *sink, struct error *err)
{
	return 0;
}

static int end(struct sink *sink, const struct totals *totals, struct error *err)
{
	return 0;
}

static void keep(struct sink *sink)
{
}

struct repeats *repeats_alloc(void)
{
	static const struct sink_class class = { begin, take_event, flush, end, keep };
	struct repeats *repeats = xnew(struct repeats);

	repeats->sink.class = &class;
	return repeats;
}

void repeats_free(struct repeats *repeats)
{
	grid_builder_free(&repeats->builder);
	grid_free(&repeats->mean);
	free(repeats->rows);
	free(repeats);
}

struct sink *repeats_sink(struct repeats *repeats)
{
	return &repeats->sink;
}

uint64_t repeats_count(const struct repeats *repeats)
{
	return repeats->elapsed_ns.count;
}

uint64_t repeats_gaps(const struct repeats *repeats)
{
	return repeats->gaps;
}

struct printing {
	struct round_emitter emitter;
	const struct repeats *repeats;
	struct sink *table;
	VECTOR(struct event_type *) types;
	struct totals totals;
	bool failed;
	struct error *err;
};

static const struct event_type *add_type(struct round_emitter *emitter,
					 const struct event_type *model)
{
	struct printing *printing = container_of(emitter, struct printing, emitter);
	struct event_type *type = event_type_copy(model, (uint32_t)printing->types.count);

	vector_push(&printing->types, type);
	return type;
}

static void add_spread(struct round_emitter *emitter, const struct series *series,
		       struct value *values)
{
	struct buffer text = { 0 };

	buffer_printf(&text, "%.2f%%",
		      series->mean > 0 ? 100 * series_error(series) / (double)series->mean : 0);
	values[ROW_SPREAD] =
		value_string(VALUE_TEXT, intern_string(&emitter->strings, text.data, text.length));
	values[ROW_LEAST] = value_number(VALUE_UNSIGNED, series->least);
	values[ROW_MOST] = value_number(VALUE_UNSIGNED, series->most);
	buffer_free(&text);
}

static void print_row(struct round_emitter *emitter, const struct event *head,
		      const struct value *row, size_t count)
{
	struct printing *printing = container_of(emitter, struct printing, emitter);
	const struct repeats *repeats = printing->repeats;
	struct value values[ROW_SLOTS];

	if (head->flags & EVENT_QUIET || printing->failed)
		return;

	const struct series *series = &repeats->rows[printing->totals.delivered++].value;
	struct event *event = xmalloc(event_size(ROW_SLOTS));

	memcpy(values, row, sizeof(values));
	values[ROW_RUNS] = value_number(VALUE_UNSIGNED, repeats_count(repeats));
	values[ROW_ELAPSED_ERROR] =
		value_number(VALUE_UNSIGNED, (uint64_t)series_error(&repeats->elapsed_ns));
	if (series->count)
		add_spread(emitter, series, values);
	event_pack(event, head, values, ROW_SLOTS);
	printing->failed = printing->table->class->write(printing->table, event, printing->err);
	free(event);
}

int repeats_print(struct repeats *repeats, struct sink *table, struct error *err)
{
	struct printing printing = {
		{ &counters_source_class, add_type, print_row }, repeats, table, .err = err
	};
	const struct row_series *row = repeats->rows;

	vector_for_each(counter, &repeats->mean.counters)
		for (size_t part = 0; part < repeats->mean.cpus.count; part++, row++)
			counter->now[part] = (struct reading){ series_mean(&row->raw),
							       series_mean(&row->enabled_ns),
							       series_mean(&row->running_ns),
							       row->raw.count > 0 };
	repeats->mean.elapsed_ns = series_mean(&repeats->elapsed_ns);
	printing.failed = table->class->begin(table, &repeats->info, err);
	round_emit(&printing.emitter, &repeats->mean, true);
	printing.failed = printing.failed || table->class->end(table, &printing.totals, err);
	round_emitter_free(&printing.emitter);
	vector_for_each(type, &printing.types)
		event_type_free(*type);
	vector_free(&printing.types);
	return printing.failed ? -1 : 0;
}
