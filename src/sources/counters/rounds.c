#include "rounds.h"

#include <ttop/base/hash.h>

#include "figures.h"

_Static_assert(sizeof(struct counted_thread) == 24, "recordings hold threads in this layout");

static const struct field row_fields[] = {
	{ "value", NULL, ROW_VALUE, FIELD_VARIES },
	{ "raw", NULL, ROW_RAW, FIELD_VARIES },
	{ "enabled_ns", NULL, ROW_ENABLED, FIELD_VARIES },
	{ "running_ns", NULL, ROW_RUNNING, FIELD_VARIES },
	{ "status", NULL, ROW_STATUS },
	{ "elapsed_ns", NULL, ROW_ELAPSED, FIELD_VARIES },
	{ "amount", NULL, ROW_AMOUNT, FIELD_OPTIONAL | FIELD_VARIES },
	{ "unit", NULL, ROW_UNIT, FIELD_OPTIONAL },
	{ "figure", NULL, ROW_FIGURE, FIELD_OPTIONAL | FIELD_VARIES },
	{ "runs", NULL, ROW_RUNS, FIELD_OPTIONAL },
	{ "spread", NULL, ROW_SPREAD, FIELD_OPTIONAL },
	{ "min", NULL, ROW_LEAST, FIELD_OPTIONAL },
	{ "max", NULL, ROW_MOST, FIELD_OPTIONAL },
	{ "elapsed_error_ns", NULL, ROW_ELAPSED_ERROR, FIELD_OPTIONAL },
};

static const struct field grid_fields[] = {
	{ "start_ns", NULL, GRID_START },
	{ "elapsed_ns", NULL, GRID_ELAPSED },
	{ "interval_ms", NULL, GRID_INTERVAL },
	{ "breakdown", NULL, GRID_BREAKDOWN },
	{ "cpus", NULL, GRID_CPUS },
	{ "threads", NULL, GRID_THREADS },
};

static const struct field setup_fields[] = {
	{ "counter", NULL, SETUP_NAME },      { "unit", NULL, SETUP_UNIT },
	{ "scale", NULL, SETUP_SCALE },	      { "attr_type", NULL, SETUP_TYPE },
	{ "excluded", NULL, SETUP_EXCLUDED }, { "config", NULL, SETUP_CONFIG },
	{ "config1", NULL, SETUP_CONFIG1 },   { "config2", NULL, SETUP_CONFIG2 },
	{ "since_ns", NULL, SETUP_SINCE },
};

static const struct field reading_fields[] = {
	{ "cell", NULL, READING_CELL },
	{ "raw", NULL, READING_VALUE },
	{ "enabled_ns", NULL, READING_ENABLED },
	{ "running_ns", NULL, READING_RUNNING },
};

static const struct field end_fields[] = {
	{ "events", NULL, END_EVENTS },
	{ "has_rows", NULL, END_HAS_ROWS },
};

#define MODEL(kind, fields)                                  \
	{                                                    \
		NULL, kind, NULL, fields, ARRAY_SIZE(fields) \
	}

static const struct event_type row_model = MODEL("counter", row_fields);
static const struct event_type grid_model = MODEL(KIND_GRID, grid_fields);
static const struct event_type setup_model = MODEL(KIND_SETUP, setup_fields);
static const struct event_type reading_model = MODEL(KIND_READING, reading_fields);
static const struct event_type end_model = MODEL(KIND_END, end_fields);

static const struct event_type *find_type(struct round_emitter *emitter,
					  const struct event_type *model, const char *name)
{
	uint64_t key = hash_add(hash_text(model->kind), hash_text(name));
	const struct event_type *type = map_get(&emitter->types, key);

	if (!type) {
		struct event_type named = *model;

		named.source = emitter->source;
		named.name = name;
		type = emitter->add_type(emitter, &named);
		map_put(&emitter->types, key, (void *)type);
	}
	return type;
}

static struct value number(uint64_t value)
{
	return value_number(VALUE_UNSIGNED, value);
}

static struct value bytes(struct round_emitter *emitter, enum value_kind kind, const void *data,
			  size_t length)
{
	return value_string(kind, length ? intern_string(&emitter->strings, data, length) : NULL);
}

static struct value text(struct round_emitter *emitter, enum value_kind kind, const char *string)
{
	return bytes(emitter, kind, string, string ? strlen(string) : 0);
}

static void emit_quiet(struct round_emitter *emitter, const struct count_grid *grid,
		       const struct event_type *model, const struct value *values)
{
	struct event head = { .time_ns = grid->start_ns + grid->elapsed_ns,
			      .type = find_type(emitter, model, NULL),
			      .cpu = ANY_CPU,
			      .flags = EVENT_QUIET };

	emitter->emit(emitter, &head, values, model->field_count);
}

/* Returns the number of events. */
static uint64_t emit_counter(struct round_emitter *emitter, const struct count_grid *grid,
			     const struct counter *counter)
{
	struct value setup[SETUP_SLOTS] = {
		[SETUP_NAME] = text(emitter, VALUE_STRING, counter->name),
		[SETUP_UNIT] = text(emitter, VALUE_STRING, counter->unit),
		[SETUP_SCALE] = { VALUE_HEX },
		[SETUP_TYPE] = number(counter->type),
		[SETUP_EXCLUDED] = number(counter->excluded),
		[SETUP_CONFIG] = number(counter->config[0]),
		[SETUP_CONFIG1] = number(counter->config[1]),
		[SETUP_CONFIG2] = number(counter->config[2]),
		[SETUP_SINCE] = number(counter->since_ns),
	};
	uint64_t events = 1;

	memcpy(&setup[SETUP_SCALE].as.number, &counter->scale, sizeof(counter->scale));
	emit_quiet(emitter, grid, &setup_model, setup);
	for (size_t cell = 0; cell < grid_cell_count(grid); cell++) {
		const struct reading *now = &counter->now[cell];
		const struct value reading[READING_SLOTS] = {
			[READING_CELL] = number(cell),
			[READING_VALUE] = number(now->value),
			[READING_ENABLED] = number(now->enabled_ns),
			[READING_RUNNING] = number(now->running_ns),
		};

		if (now->supported)
			emit_quiet(emitter, grid, &reading_model, reading);
		events += now->supported;
	}
	return events;
}

static void emit_readings(struct round_emitter *emitter, const struct count_grid *grid,
			  bool with_rows)
{
	const struct value layout[GRID_SLOTS] = {
		[GRID_START] = number(grid->start_ns),
		[GRID_ELAPSED] = number(grid->elapsed_ns),
		[GRID_INTERVAL] = number(grid->interval_ms),
		[GRID_BREAKDOWN] = number(grid->breakdown),
		[GRID_CPUS] = bytes(emitter, VALUE_BYTES, grid->cpus.items,
				    grid->cpus.count * sizeof(*grid->cpus.items)),
		[GRID_THREADS] = bytes(emitter, VALUE_BYTES, grid->threads.items,
				       grid->threads.count * sizeof(*grid->threads.items)),
	};
	struct value end[END_SLOTS] = {
		[END_EVENTS] = number(0),
		[END_HAS_ROWS] = value_number(VALUE_BOOL, with_rows),
	};

	emit_quiet(emitter, grid, &grid_model, layout);
	vector_for_each(counter, &grid->counters)
		end[END_EVENTS].as.number += emit_counter(emitter, grid, counter);
	emit_quiet(emitter, grid, &end_model, end);
}

static void fill_row(struct round_emitter *emitter, const struct count_grid *grid,
		     const struct counter *counter, size_t part, struct value *values)
{
	struct reading sum = grid_sum(grid, counter, part);
	bool counted = reading_is_counted(sum);
	struct buffer line = { 0 };

	values[ROW_ELAPSED] = number(grid->elapsed_ns);
	values[ROW_UNIT] = text(emitter, VALUE_STRING, counter->unit);
	values[ROW_STATUS] = text(emitter, VALUE_TEXT,
				  counted	? "counted" :
				  sum.supported ? "not counted" :
						  "not supported");
	if (sum.supported) {
		values[ROW_RAW] = number(sum.value);
		values[ROW_ENABLED] = number(sum.enabled_ns);
		values[ROW_RUNNING] = number(sum.running_ns);
	}
	if (!counted)
		return;
	values[ROW_VALUE] = number(reading_scaled(sum));
	if (counter->scale != 1)
		counter_format_amount(&line, counter, sum);
	values[ROW_AMOUNT] = bytes(emitter, VALUE_TEXT, line.data, line.length);
	buffer_clear(&line);
	if (!counter_format_figure(&line, grid, counter, part))
		counter_format_cpu_rate(&line, grid, counter, part);
	values[ROW_FIGURE] = bytes(emitter, VALUE_TEXT, line.data, line.length);
	buffer_free(&line);
}

static void emit_row(struct round_emitter *emitter, const struct count_grid *grid,
		     const struct counter *counter, size_t part, bool is_last)
{
	struct value values[ROW_SLOTS] = { 0 };
	struct event head = { .time_ns = grid->start_ns + grid->elapsed_ns,
			      .type = find_type(emitter, &row_model, counter->name),
			      .cpu = ANY_CPU };

	if (grid->breakdown == BREAKDOWN_CPU) {
		head.cpu = (int16_t)grid->cpus.items[part];
	} else if (grid->breakdown == BREAKDOWN_THREAD) {
		const struct counted_thread *thread = &grid->threads.items[part];
		struct task model = { .pid = thread->pid, .tid = thread->tid, .uid = UID_UNKNOWN };

		memcpy(model.comm, thread->comm, COMM_SIZE);
		head.task = task_alloc(&model);
	}
	if (!emitter->table_is_open)
		head.flags |= ROW_OPENS_TABLE;
	if (grid->interval_ms)
		head.flags |= ROW_OF_INTERVAL;
	else if (is_last)
		head.flags |= ROW_CLOSES_TABLE;
	emitter->table_is_open = !(head.flags & ROW_CLOSES_TABLE);
	fill_row(emitter, grid, counter, part, values);
	emitter->emit(emitter, &head, values, ROW_SLOTS);
	shared_put(head.task);
}

void round_emit(struct round_emitter *emitter, const struct count_grid *grid, bool with_rows)
{
	size_t parts = grid_part_count(grid), rows = with_rows ? grid->counters.count * parts : 0;

	emit_readings(emitter, grid, with_rows);
	vector_for_each(counter, &grid->counters)
		for (size_t part = 0; rows && part < parts; part++)
			emit_row(emitter, grid, counter, part, !--rows);
	intern_collect(&emitter->strings);
}

void round_emitter_free(struct round_emitter *emitter)
{
	map_free(&emitter->types, NULL);
	intern_free(&emitter->strings);
}
