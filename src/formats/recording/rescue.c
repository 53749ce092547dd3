/* Saves the history as a recording: on request, or when the user's terminal hangs up. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/engine/status.h>
#include <ttop/formats/recording.h>
#include <ttop/formats/saved_file.h>
#include <unistd.h>

#define NAMES_WAIT_NS (5 * NS_PER_S)
#define RESCUES_KEPT 5
#define RESCUE_PATTERN "rescued-*.ttop"
/* An empty file beside a rescued recording, until the user has been told of it. */
#define UNSEEN_SUFFIX ".unseen"

static int write_history(struct engine *engine, struct output *output, struct error *err)
{
	struct sink *sink = recording_sink_alloc(engine, output);
	struct history histories[SOURCE_COUNT] = { 0 };
	uint64_t changes = 0, deadline_ns = monotonic_ns() + NAMES_WAIT_NS;
	struct trace_info info = engine_info(engine);
	struct totals totals = { 0 };
	struct event_copies fatal = { 0 };
	struct event_list events = { 0 };

	for (int id = 0; id < SOURCE_COUNT; id++) {
		history_refresh(&histories[id], engine_store(engine), id);
		totals.filtered += engine_source_status(engine, id).totals.filtered;
	}
	store_list_history(engine_store(engine), histories, &fatal, &events);

	int result = sink->class->begin(sink, &info, err);

	for (size_t i = 0; i < events.count && !result; i++) {
		const struct event *event = events.items[i];

		while (!stack_is_named(event->stack) && monotonic_ns() < deadline_ns)
			changes = engine_wait_for_change(engine, changes, deadline_ns);
		result = sink->class->write(sink, event, err);
	}
	if (!result)
		result = sink->class->end(sink, &totals, err);
	sink->class->free(sink);
	vector_free(&events);
	event_copies_free(&fatal);
	for (int id = 0; id < SOURCE_COUNT; id++)
		history_release(&histories[id]);
	return result;
}

/*
 * Returns the state directory, or NULL without a home. Under sudo it is that user's, and this
 * thread has only their rights until leave_state(): they may have put links anywhere in it.
 */
static char *enter_state(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	const char *sudo_uid = geteuid() ? NULL : getenv("SUDO_UID");
	uint64_t uid = geteuid();
	struct passwd entry, *user = NULL;
	char strings[4096];
	struct error ignored;

	if (sudo_uid && parse_number(sudo_uid, 0, UINT32_MAX - 1, &uid, &ignored))
		return NULL;
	if (sudo_uid || !home || home[0] != '/') {
		getpwuid_r((uid_t)uid, &entry, strings, sizeof(strings), &user);
		home = user ? user->pw_dir : NULL;
	}
	if (sudo_uid) {
		setfsgid(user ? user->pw_gid : (gid_t)uid);
		setfsuid((uid_t)uid);
	}
	if (state && state[0] == '/')
		return xasprintf("%s/ttop", state);
	return home ? xasprintf("%s/.local/state/ttop", home) : NULL;
}

static void leave_state(char *directory)
{
	setfsuid(geteuid());
	setfsgid(getegid());
	free(directory);
}

/* Adds the paths of the rescued recordings in @directory, oldest first. */
static void list_rescued(const char *directory, struct name_list *paths)
{
	struct buffer pattern = { 0 };
	glob_t found;

	for (const char *at = directory; *at; at++) {
		if (strchr("*?[\\", *at))
			buffer_add_char(&pattern, '\\');
		buffer_add_char(&pattern, *at);
	}
	buffer_add_text(&pattern, "/" RESCUE_PATTERN);
	if (!glob(buffer_text(&pattern), 0, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			name_list_add(paths, found.gl_pathv[i]);
		globfree(&found);
	}
	buffer_free(&pattern);
}

/* True if the mark was there. */
static bool remove_mark(const char *path)
{
	char *mark = xasprintf("%s" UNSEEN_SUFFIX, path);
	bool removed = !unlink(mark);

	free(mark);
	return removed;
}

static void add_mark(const char *path)
{
	char *mark = xasprintf("%s" UNSEEN_SUFFIX, path);
	int fd = open(mark, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	file_close(&fd);
	free(mark);
}

static void remove_oldest(const char *directory, const char *newest)
{
	struct name_list paths = { 0 };

	list_rescued(directory, &paths);
	for (size_t i = 0; i + RESCUES_KEPT < paths.count; i++) {
		if (!strcmp(paths.items[i], newest))
			continue;
		remove_mark(paths.items[i]);
		unlink(paths.items[i]);
	}
	name_list_free(&paths);
}

/* A failure shows when the file is made. */
static void make_directories(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	mkdir(path, 0700);
}

static int rescue_into(struct engine *engine, char *directory, struct error *err)
{
	char stamp[SAVED_FILE_STAMP_SIZE];
	char *path = xasprintf("%s/rescued-%s.ttop", directory, saved_file_stamp(stamp));
	struct saved_file file;

	make_directories(directory);

	int result = saved_file_begin(&file, path, false, err);

	if (!result && (result = write_history(engine, &file.output, err)))
		saved_file_discard(&file);
	if (!result && !(result = saved_file_commit(&file, err))) {
		add_mark(path);
		remove_oldest(directory, path);
	}
	free(path);
	return result;
}

int recording_rescue(struct engine *engine, struct error *err)
{
	uint64_t events = 0;

	for (int id = 0; id < SOURCE_COUNT; id++)
		events += store_totals(engine_store(engine), id).delivered;
	if (!events)
		return 0;

	char *directory = enter_state();
	int result = directory ? rescue_into(engine, directory, err) :
				 error_set(err, "cannot save the history: there is no home "
						"directory. Set XDG_STATE_HOME.");

	leave_state(directory);
	return result;
}

char *recording_take_rescued(void)
{
	char *directory = enter_state(), *newest = NULL;
	struct name_list paths = { 0 };

	if (directory)
		list_rescued(directory, &paths);
	for (size_t i = paths.count; i-- && !newest;)
		if (remove_mark(paths.items[i]))
			newest = xstrdup(paths.items[i]);
	name_list_free(&paths);
	leave_state(directory);
	return newest;
}
