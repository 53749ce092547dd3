/* A perf.data file, through the reader, into the table's figures and back into the writer. */
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/formats/perf_data.h>
#include <ttop/sources/counters.h>
#include <unistd.h>

#define MAX_ROUNDS 4

struct copy {
	struct perf_data_visitor visitor;
	struct perf_data_writer *writer;
	int rounds;
};

static int copy_round(struct perf_data_visitor *visitor, const struct count_grid *grid,
		      struct error *err)
{
	struct copy *copy = container_of(visitor, struct copy, visitor);
	size_t part = grid_part_count(grid) - 1;
	struct buffer text = { 0 };

	vector_for_each(counter, &grid->counters) {
		counter_format_amount(&text, counter, grid_sum(grid, counter, part));
		counter_format_figure(&text, grid, counter, part);
	}
	buffer_free(&text);
	if (++copy->rounds > MAX_ROUNDS)
		return error_set(err, "has had enough rounds.");
	return perf_data_write_round(copy->writer, grid, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct output output = { .fd = memfd_create("copy", 0), .name = "copy" };
	struct copy copy = { .visitor.on_round = copy_round };
	int input = memfd_create("input", 0);
	struct error err;

	file_write_all(input, data, size);
	lseek(input, 0, SEEK_SET);
	copy.writer = perf_data_writer_alloc(&output, &copy.visitor.info);
	perf_data_read(input, &copy.visitor, &err);
	perf_data_writer_free(copy.writer);
	output_close(&output);
	close(input);
	return 0;
}
