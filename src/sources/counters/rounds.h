/*
 * A round is one reading of the whole grid, as events. Recordings store the numbers and the kinds
 * in this file: add only at the ends.
 */
#pragma once

#include <ttop/base/map.h>
#include <ttop/sources/counters.h>

/* A "counter" event: one row of the table, for one interval or the whole run. */
enum row_slot {
	ROW_VALUE,
	ROW_RAW,
	ROW_ENABLED,
	ROW_RUNNING,
	ROW_STATUS,
	ROW_ELAPSED,
	ROW_AMOUNT,
	ROW_UNIT,
	ROW_FIGURE,
	/* Only in the mean of repeated runs. */
	ROW_RUNS,
	ROW_SPREAD,
	ROW_LEAST,
	ROW_MOST,
	ROW_ELAPSED_ERROR,
	ROW_SLOTS,
};

enum row_flag {
	ROW_OPENS_TABLE = EVENT_SOURCE_FLAG << 0,
	ROW_CLOSES_TABLE = EVENT_SOURCE_FLAG << 1,
	ROW_OF_INTERVAL = EVENT_SOURCE_FLAG << 2,
};

/* The quiet events of a round: a grid, each counter followed by its readings, and an end. */
#define KIND_GRID "counter_sheet"
#define KIND_SETUP "counter_setup"
#define KIND_READING "counter_reading"
#define KIND_END "counter_sheet_end"

enum grid_slot {
	GRID_START,
	GRID_ELAPSED,
	GRID_INTERVAL,
	GRID_BREAKDOWN,
	GRID_CPUS,    /* an array of int */
	GRID_THREADS, /* an array of struct counted_thread */
	GRID_SLOTS,
};

enum setup_slot {
	SETUP_NAME,
	SETUP_UNIT,
	SETUP_SCALE, /* the bits of a double */
	SETUP_TYPE,
	SETUP_EXCLUDED,
	SETUP_CONFIG,
	SETUP_CONFIG1,
	SETUP_CONFIG2,
	SETUP_SINCE,
	SETUP_SLOTS,
};

enum reading_slot {
	READING_CELL,
	READING_VALUE,
	READING_ENABLED,
	READING_RUNNING,
	READING_SLOTS,
};

enum end_slot {
	END_EVENTS, /* how many setups and readings came */
	END_HAS_ROWS,
	END_SLOTS,
};

/* Embed it, zeroed, and set the two functions. */
struct round_emitter {
	const struct source_class *source;
	/* Returns a copy of @model that lives as long as the emitter. */
	const struct event_type *(*add_type)(struct round_emitter *emitter,
					     const struct event_type *model);
	void (*emit)(struct round_emitter *emitter, const struct event *head,
		     const struct value *values, size_t count);

	struct map types; /* by the hash of kind and name */
	struct intern_cache strings;
	bool table_is_open;
};

/* Emits the grid's readings, and if @with_rows what they have grown by since it advanced. */
void round_emit(struct round_emitter *emitter, const struct count_grid *grid, bool with_rows);
void round_emitter_free(struct round_emitter *emitter);

/* "1,234", or "<not counted>". */
void row_format_amount(struct buffer *out, const struct event *event);
/* For the source class. */
void row_format_text(struct buffer *out, const struct event *event, const struct trace_info *info);
void row_format_summary(struct buffer *out, const struct event *event);

/* A slot's number; 0 if a file has put something else there. */
static inline uint64_t slot_number(const struct event *event, size_t slot)
{
	struct value value = event_value(event, slot);

	return value_is_string(value) ? 0 : value.as.number;
}
