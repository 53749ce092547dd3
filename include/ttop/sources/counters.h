/*
 * Counters as events. Each round of readings gives quiet events, from which a count_grid can be
 * rebuilt, and a "counter" event for each row of the table.
 */
#pragma once

#include <ttop/event/sink.h>
#include <ttop/event/store.h>
#include <ttop/formats/count_grid.h>
#include <ttop/formats/output.h>

#define COUNTERS_MAX_DETAIL 3

struct counters_config {
	struct counter_list counters; /* empty for perf stat's default set */
	enum breakdown breakdown;
	uint64_t interval_ms; /* 0: one round at the end, or on the screen one a second */
};

extern const struct source_class counters_source_class;

/* Adds the counters of a list in perf's syntax, all or none. Duplicates are skipped. */
int counters_parse(const char *text, struct counter_list *counters, struct error *err);
/* Adds the default set to an empty list, and to any the cache events of that many -d. */
int counters_add_usual(struct counter_list *counters, unsigned int detail, struct error *err);
/* Adds every name that this machine offers. */
void counters_list_names(struct name_list *names);

/* For the screen. These return at once, and a failure becomes a notice. */

/* Takes over @counters. */
void counters_add(struct source *source, struct counter_list *counters);
void counters_remove(struct source *source, const char *name);
/* For the rows from now on. Unless counting starts @anew, the grid must tell the parts apart. */
void counters_set_breakdown(struct source *source, enum breakdown breakdown, bool anew);

/* Rebuilds grids from a source's events, which may be untrusted. A zeroed one is empty. */
struct grid_builder {
	struct count_grid grid; /* of the last whole round; it never advances */
	bool has_rows;		/* else that round only shows a change of counters */

	struct count_grid next;
	uint64_t readings;
};

/* True if @event completed a round. */
bool grid_builder_feed(struct grid_builder *builder, const struct event *event);
void grid_builder_free(struct grid_builder *builder);
/* Where to start feeding for the last @rounds of @history, but not before the event @earliest. */
uint64_t grid_find_rounds(const struct history *history, uint64_t earliest, size_t rounds);

/* "1,234,567" in the counter's unit, without the unit; "<not counted>"; "<not supported>". */
void counter_format_amount(struct buffer *out, const struct counter *counter,
			   struct reading reading);
/* "0.98 insn per cycle" and the like, for a part of the grid; false if there is no such figure. */
bool counter_format_figure(struct buffer *out, const struct count_grid *grid,
			   const struct counter *counter, size_t part);

/* Rows as perf stat -x prints them. It borrows both arguments. */
struct sink *separated_sink_alloc(struct output *output, const char *separator);

/* The counts of several runs, which are in total or per CPU and have no intervals. */
struct repeats;

struct repeats *repeats_alloc(void);
void repeats_free(struct repeats *repeats);
/* It takes the events of one run after another. Freeing it does nothing. */
struct sink *repeats_sink(struct repeats *repeats);
uint64_t repeats_count(const struct repeats *repeats);
/* How often a part of a run was not counted. */
uint64_t repeats_gaps(const struct repeats *repeats);
/* After at least one run: writes the means and their spread to @table, from begin to end. */
int repeats_print(struct repeats *repeats, struct sink *table, struct error *err);

/* Writes each round to @output as perf.data. Takes over @table, if any, which gets all events. */
struct sink *perf_data_sink_alloc(struct output *output, struct sink *table);
/* Writes the totals of the history's last round. Any thread. */
int perf_data_save(struct engine *engine, struct output *output, struct error *err);
/* Reads the perf.data file at @path or "-". Returns a descriptor of it as a recording, or -1. */
int perf_data_convert(const char *path, struct error *err);
