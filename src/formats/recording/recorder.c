/* The sink that records, and the rotation of its files. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <ttop/base/units.h>
#include <ttop/formats/recording.h>
#include <unistd.h>

#include "head.h"
#include "writer.h"

#define ROTATION_MIN_BYTES (16 * KIB)
#define ROTATION_MIN_COUNT 2
#define ROTATION_MAX_COUNT 1000

struct recorder {
	struct sink sink;
	struct engine *engine;
	struct trace_info info;
	struct recording_writer *writer;
	struct output *output;

	/* Set if the recorder opened the output. */
	char *path;
	struct output own_output;
	struct rotation rotation;
	uint64_t part;
};

int rotation_parse(const char *text, struct rotation *rotation, struct error *err)
{
	const char *comma = strchr(text, ',');
	uint64_t count;

	if (!comma)
		return error_usage(err, "'%s' is not SIZE,COUNT. Write it like 100M,5.", text);

	char *size = xstrndup(text, comma - text);
	int result = parse_size(size, &rotation->bytes, err);

	free(size);
	if (result || parse_number(comma + 1, ROTATION_MIN_COUNT, ROTATION_MAX_COUNT, &count, err))
		return -1;
	if (rotation->bytes < ROTATION_MIN_BYTES)
		return error_usage(err, "parts of %zu bytes are too small. Give at least 16K.",
				   rotation->bytes);
	rotation->count = (unsigned int)count;
	return 0;
}

char *rotation_part_path(const char *path, unsigned int age)
{
	return age ? xasprintf("%s.%u", path, age) : xstrdup(path);
}

static struct recorder *recorder_of(struct sink *sink)
{
	return container_of(sink, struct recorder, sink);
}

static int begin_part(struct recorder *recorder, struct error *err)
{
	struct buffer head = { 0 };

	recorder->part += recorder->rotation.count > 0;
	recording_head_encode(&head, &recorder->info, recorder->engine, recorder->part);
	recording_writer_free(recorder->writer);
	recorder->writer = recording_writer_alloc(&recorder->output->pending, &head);
	buffer_free(&head);
	return output_flush(recorder->output, err);
}

/* Renames each part to the next higher number, which overwrites the oldest. */
static int shift_parts(struct recorder *recorder, struct error *err)
{
	int result = 0;

	for (unsigned int age = (unsigned int)MIN(recorder->part, recorder->rotation.count - 1);
	     age && !result; age--) {
		char *from = rotation_part_path(recorder->path, age - 1);
		char *to = rotation_part_path(recorder->path, age);

		/* Someone may have taken a part away to look at it. */
		if (rename(from, to) && errno != ENOENT)
			result = error_set(err, "cannot rename %s to %s: %s.", from, to,
					   strerror(errno));
		free(from);
		free(to);
	}
	return result;
}

static int rotate(struct recorder *recorder, struct error *err)
{
	recording_writer_finish(recorder->writer, 0);
	if (output_flush(recorder->output, err) || shift_parts(recorder, err))
		return -1;
	output_close(recorder->output);
	if (output_open(recorder->output, recorder->path, err))
		return -1;
	return begin_part(recorder, err);
}

static int recorder_begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	recorder_of(sink)->info = *info;
	return begin_part(recorder_of(sink), err);
}

static int recorder_write(struct sink *sink, const struct event *event, struct error *err)
{
	struct recorder *recorder = recorder_of(sink);
	uint64_t max_bytes = recorder->rotation.count ? recorder->rotation.bytes : UINT64_MAX;

	while (!recording_writer_add(recorder->writer, event, max_bytes))
		if (rotate(recorder, err))
			return -1;
	return output_spill(recorder->output, err);
}

static int recorder_flush(struct sink *sink, struct error *err)
{
	recording_writer_flush(recorder_of(sink)->writer);
	return output_flush(recorder_of(sink)->output, err);
}

static int recorder_end(struct sink *sink, const struct totals *totals, struct error *err)
{
	struct recorder *recorder = recorder_of(sink);

	/* Filtered events are only counted, so they cannot be assigned to one of several parts. */
	recording_writer_finish(recorder->writer, recorder->part > 1 ? 0 : totals->filtered);
	return output_flush(recorder->output, err);
}

static void recorder_free(struct sink *sink)
{
	struct recorder *recorder = recorder_of(sink);

	recording_writer_free(recorder->writer);
	if (recorder->path)
		output_close(recorder->output);
	free(recorder->path);
	free(recorder);
}

static const struct sink_class recorder_class = {
	.begin = recorder_begin,
	.write = recorder_write,
	.flush = recorder_flush,
	.end = recorder_end,
	.free = recorder_free,
};

struct sink *recording_sink_alloc(struct engine *engine, struct output *output)
{
	struct recorder *recorder = xnew(struct recorder);

	recorder->sink.class = &recorder_class;
	recorder->engine = engine;
	recorder->output = output;
	return &recorder->sink;
}

static int check_destination(const char *path, bool rotates, struct error *err)
{
	bool is_stdout = !strcmp(path, "-");
	struct stat status;

	if (is_stdout && isatty(STDOUT_FILENO))
		return error_usage(err, "a recording is not for a terminal. Give -w a file, or "
					"pipe it into ttop -r -.");
	if (rotates && (is_stdout || (!lstat(path, &status) && !S_ISREG(status.st_mode))))
		return error_usage(err, "--rotate renames files, and '%s' is not a regular file.",
				   path);
	return 0;
}

struct sink *recording_sink_open(struct engine *engine, const char *path,
				 const struct rotation *rotation, struct error *err)
{
	if (check_destination(path, rotation && rotation->count, err))
		return NULL;

	struct recorder *recorder = recorder_of(recording_sink_alloc(engine, NULL));

	recorder->path = xstrdup(path);
	recorder->output = &recorder->own_output;
	if (rotation)
		recorder->rotation = *rotation;
	if (!output_open(recorder->output, recorder->path, err))
		return &recorder->sink;
	free(recorder->path);
	free(recorder);
	return NULL;
}
