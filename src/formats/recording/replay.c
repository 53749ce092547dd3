/* Feeds an engine from a recording or a perf.data file, on a thread of its own. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/engine/control.h>
#include <ttop/engine/event_types.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/recorded.h>
#include <ttop/engine/status.h>
#include <ttop/formats/perf_import.h>
#include <unistd.h>

#include "reader.h"

#define EVENTS_PER_TURN 256
#define ROOM_WAIT_MS 1

struct replay {
	struct recording_reader reader;
	struct perf_import *import; /* if the reader has found that it is perf's */
	char *name;
	struct engine *engine; /* once the thread runs */
	pthread_t thread;
	struct replay_status progress; /* the thread's own */

	pthread_mutex_t lock;
	struct replay_status status;
};

static const struct event_type *resolve_type(void *context, uint64_t source,
					     struct event_type *model)
{
	struct replay *replay = context;

	if (source >= SOURCE_COUNT)
		return NULL;
	model->source = engine_options(replay->engine)->classes[source];
	return model->source ? engine_add_type(replay->engine, model) : NULL;
}

static int read_head(struct replay *replay, struct error *err)
{
	struct recording_reader *reader = &replay->reader;

	if (!recording_reader_start(reader, err))
		return 0;
	if (!reader->offset && perf_import_recognises(&reader->input))
		replay->import = perf_import_open(reader->fd, reader->stop_fd, &reader->input, err);
	return replay->import ? 0 : -1;
}

struct replay *replay_open_fd(int fd, const char *name, struct error *err)
{
	struct replay *replay = xnew(struct replay);
	struct stat file;

	pthread_mutex_init(&replay->lock, NULL);
	replay->name = xstrdup(name);
	replay->reader.fd = fd;
	replay->reader.stop_fd = eventfd(0, EFD_CLOEXEC);
	replay->reader.definitions.resolve_type = resolve_type;
	replay->reader.definitions.context = replay;
	if (!fstat(fd, &file) && S_ISREG(file.st_mode))
		replay->progress.total_bytes = file.st_size;
	replay->status = replay->progress;
	if (replay->reader.stop_fd < 0)
		error_set(err, "cannot read %s: %s.", name, strerror(errno));
	else if (read_head(replay, err))
		error_set(err, "%s %s", name, err->text);
	else
		return replay;
	replay_free(replay);
	return NULL;
}

struct replay *replay_open(const char *path, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			    open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0) {
		error_set(err, "cannot open %s: %s.", path, strerror(errno));
		return NULL;
	}
	if (isatty(fd)) {
		close(fd);
		error_usage(err, "a terminal holds no recording. Give -r a file, or pipe one in.");
		return NULL;
	}
	return replay_open_fd(fd, is_stdin ? "standard input" : path, err);
}

static const struct trace_info *replay_info(const struct replay *replay)
{
	return replay->import ? &perf_import_outline(replay->import)->info :
				&replay->reader.head.info;
}

unsigned int replay_sources(const struct replay *replay)
{
	return replay->import ? perf_import_outline(replay->import)->sources :
				replay->reader.head.sources;
}

bool replay_is_of_perf(const struct replay *replay)
{
	return replay->import;
}

const char *replay_weight(const struct replay *replay)
{
	return replay->import ? perf_import_outline(replay->import)->weight : NULL;
}

const char *replay_description(const struct replay *replay)
{
	return replay->import ? perf_import_outline(replay->import)->description.data :
				replay->reader.head.description.data;
}

struct replay_status replay_status(struct replay *replay)
{
	pthread_mutex_lock(&replay->lock);

	struct replay_status status = replay->status;

	pthread_mutex_unlock(&replay->lock);
	return status;
}

static void publish_progress(struct replay *replay)
{
	capture_flush(replay->engine);
	pthread_mutex_lock(&replay->lock);
	replay->status = replay->progress;
	pthread_mutex_unlock(&replay->lock);
}

static bool told_to_stop(const struct replay *replay, int wait_ms)
{
	return poll(&(struct pollfd){ replay->reader.stop_fd, POLLIN }, 1, wait_ms) > 0;
}

static void count_event(struct replay_status *progress, const struct recorded_event *event)
{
	const struct stack *stack = event->head.stack;

	if (event->head.flags & EVENT_QUIET)
		return;
	progress->events++;
	if (event->head.flags & EVENT_GAP) {
		progress->totals.lost += event->values[GAP_COUNT].as.number;
	} else {
		progress->totals.delivered++;
		progress->totals.without_stack += stack && stack->end == STACK_SHED;
	}
}

struct turn {
	struct replay *replay;
	bool has_room, more;
};

static void append_some(void *context)
{
	struct turn *turn = context;
	struct replay *replay = turn->replay;
	struct recorded_event event;

	turn->has_room = store_has_room(engine_store(replay->engine));
	for (int i = 0; turn->has_room && i < EVENTS_PER_TURN; i++) {
		turn->more = recording_reader_next(&replay->reader, &event);
		if (!turn->more)
			break;
		engine_append(replay->engine, &event.head, event.values, event.count);
		count_event(&replay->progress, &event);
	}
}

static void import_some(void *context)
{
	struct turn *turn = context;
	struct replay *replay = turn->replay;

	for (int i = 0; turn->more && i < EVENTS_PER_TURN; i++) {
		turn->has_room = store_has_room(engine_store(replay->engine));
		if (!turn->has_room)
			break;
		turn->more = perf_import_append(replay->import, replay->engine, &replay->progress);
	}
}

static bool load_block(struct replay *replay)
{
	if (replay->import)
		return perf_import_load(replay->import, &replay->progress);

	bool has_block = recording_reader_load(&replay->reader);

	replay->progress.read_bytes = replay->reader.offset;
	return has_block;
}

/* False if it was told to stop. */
static bool feed_block(struct replay *replay)
{
	for (struct turn turn = { replay, .more = true }; turn.more;) {
		capture_call(replay->engine, replay->import ? import_some : append_some, &turn);
		if (!turn.has_room) {
			publish_progress(replay);
			if (told_to_stop(replay, ROOM_WAIT_MS))
				return false;
		}
	}
	publish_progress(replay);
	return true;
}

static void explain_ending(struct replay *replay)
{
	const struct recording_reader *reader = &replay->reader;
	const struct replay_status *progress = &replay->progress;

	if (reader->skipped)
		engine_notice(replay->engine,
			      "%s has %" PRIu64 " events of a source that needs a newer ttop.",
			      replay->name, reader->skipped);
	if (reader->state == REPLAY_CUT)
		engine_notice(replay->engine,
			      "%s is cut short: it opens up to its last whole block, at byte "
			      "%" PRIu64 ", with %" PRIu64 " event%s.",
			      replay->name, reader->offset, progress->events,
			      plural(progress->events));
	else if (reader->state == REPLAY_DAMAGED)
		engine_notice(replay->engine,
			      "%s is damaged after byte %" PRIu64
			      ": %s. It opens up to there, with "
			      "%" PRIu64 " event%s.",
			      replay->name, reader->offset, reader->damage, progress->events,
			      plural(progress->events));
	else if (progress->total_bytes > reader->offset)
		engine_notice(replay->engine,
			      "%s goes on after the recording's end at byte %" PRIu64
			      "; the rest is not read.",
			      replay->name, reader->offset);
}

static void *feed_engine(void *context)
{
	struct replay *replay = context;

	while (load_block(replay) && feed_block(replay))
		;
	if (told_to_stop(replay, 0))
		return NULL;
	if (replay->import) {
		perf_import_finish(replay->import, replay->engine, replay->name, &replay->progress);
	} else {
		explain_ending(replay);
		replay->progress.state = replay->reader.state;
		replay->progress.totals.filtered = replay->reader.filtered;
	}
	publish_progress(replay);
	engine_request_stop(replay->engine);
	return NULL;
}

void replay_start(struct replay *replay, struct engine *engine)
{
	engine_start_recorded(engine, replay_info(replay));
	replay->engine = engine;
	replay->thread = thread_spawn("ttop-replay", feed_engine, replay);
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	if (replay->engine) {
		eventfd_write(replay->reader.stop_fd, 1);
		pthread_join(replay->thread, NULL);
	}
	perf_import_free(replay->import);
	file_close(&replay->reader.fd);
	file_close(&replay->reader.stop_fd);
	recording_reader_free(&replay->reader);
	pthread_mutex_destroy(&replay->lock);
	free(replay->name);
	free(replay);
}
