/* perf.data files of counters, as perf stat record writes them and perf stat report reads them. */
#pragma once

#include <ttop/event/trace_info.h>
#include <ttop/formats/count_grid.h>
#include <ttop/formats/output.h>

#define PERF_DATA_MAX_BYTES (1024 * MIB)

struct perf_data_writer;

/* Borrows @output. If that cannot seek, the data takes perf's form for pipes. */
struct perf_data_writer *perf_data_writer_alloc(struct output *output,
						const struct trace_info *info);
/* Adds a round, after which the file is whole. Every round needs the same counters and cells. */
int perf_data_write_round(struct perf_data_writer *writer, const struct count_grid *grid,
			  struct error *err);
void perf_data_writer_free(struct perf_data_writer *writer);

struct perf_data_visitor {
	struct trace_info info; /* what the file tells of its origin, set before the first round */
	/* Optional: names a counter by its attributes, in case the file does not. */
	void (*name_counter)(struct counter *counter);
	int (*on_round)(struct perf_data_visitor *visitor, const struct count_grid *grid,
			struct error *err);
};

/* Reads untrusted data to its end. An error's text goes on after the file's name. */
int perf_data_read(int fd, struct perf_data_visitor *visitor, struct error *err);
