/* The client library is loaded only on request: it brings libcurl and thirty more with it. */
#include <dlfcn.h>
#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/shared.h>
#include <ttop/base/thread.h>
#include <ttop/base/units.h>
#include <ttop/debuginfo/debuginfod.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"
#define DOWNLOADS_MAX 4096
#define PROGRESS_INTERVAL NS_PER_S
/* After a silence this long, names no longer wait. */
#define PATIENCE_SECONDS 15

struct debuginfod_client;

typedef int progress_function(struct debuginfod_client *session, long done, long total);

struct library {
	struct debuginfod_client *(*begin)(void);
	void (*end)(struct debuginfod_client *session);
	void (*set_progress)(struct debuginfod_client *session, progress_function *progress);
	int (*find)(struct debuginfod_client *session, const unsigned char *id, int length,
		    char **path);
};

struct download {
	struct build_id id;
	char *name, *path;
	bool done;
};

/*
 * Nothing can interrupt the library while a server is silent, so nobody joins the thread: it holds
 * a reference, and calls nothing back once the client is ending.
 */
struct debuginfod {
	struct shared shared;
	struct library library;
	pthread_mutex_t lock; /* for all that follows */
	const struct notifier *notifier;
	void (*on_done)(void *context);
	void *context;
	VECTOR(struct download *) downloads;
	size_t finished; /* so many of them */
	struct map by_id;
	uint64_t reported_at, heard_at;
	long received, callbacks;
	bool running, ending, told_of_silence;
};

/* The progress callback has no argument of ours. */
static _Thread_local struct debuginfod *current;

static int report_progress(struct debuginfod_client *session, long done, long total)
{
	struct debuginfod *client = current;
	uint64_t now = monotonic_ns();
	struct buffer sizes = { 0 };

	pthread_mutex_lock(&client->lock);

	bool ending = client->ending;

	/* Until the first byte, the library passes a count of its own turns. */
	if (done > ++client->callbacks && done > client->received) {
		client->received = done;
		client->heard_at = now;
	}
	if (!ending && client->received && client->heard_at > client->reported_at &&
	    now - client->reported_at >= PROGRESS_INTERVAL) {
		format_size(&sizes, client->received);
		if (total > 0) {
			buffer_add_text(&sizes, " of ");
			format_size(&sizes, total);
		}
		notify(client->notifier, "debuginfod: %s: %s so far",
		       client->downloads.items[client->finished]->name, buffer_text(&sizes));
		client->reported_at = now;
	}
	pthread_mutex_unlock(&client->lock);
	buffer_free(&sizes);
	return ending;
}

/* Returns 0, or an error number. */
static int transfer(const struct library *library, struct download *download)
{
	struct debuginfod_client *session = library->begin();

	if (!session)
		return ENOMEM;
	library->set_progress(session, report_progress);

	int fd = library->find(session, download->id.bytes, download->id.length, &download->path);

	library->end(session);
	if (fd < 0)
		return -fd;
	close(fd);
	return 0;
}

static void *run_downloads(void *context)
{
	struct debuginfod *client = current = context;

	pthread_mutex_lock(&client->lock);
	while (!client->ending && client->finished < client->downloads.count) {
		struct download *download = client->downloads.items[client->finished];

		client->received = client->callbacks = 0;
		client->reported_at = monotonic_ns();
		notify(client->notifier, "debuginfod: asking for the debug file of %s",
		       download->name);
		pthread_mutex_unlock(&client->lock);

		int failure = transfer(&client->library, download);

		pthread_mutex_lock(&client->lock);
		download->done = true;
		client->finished++;
		if (!failure || failure == ENOENT)
			client->heard_at = monotonic_ns();
		if (client->ending)
			break;
		notify(client->notifier, "debuginfod: %s: %s", download->name,
		       !failure		 ? "done" :
		       failure == ENOENT ? "no server has it" :
					   errno_text(failure));
		client->on_done(client->context);
	}
	client->running = false;
	pthread_mutex_unlock(&client->lock);
	shared_put(client);
	return NULL;
}

static void destroy(struct shared *shared)
{
	struct debuginfod *client = container_of(shared, struct debuginfod, shared);

	vector_for_each(download, &client->downloads) {
		free((*download)->name);
		free((*download)->path);
		free(*download);
	}
	vector_free(&client->downloads);
	map_free(&client->by_id, NULL);
	pthread_mutex_destroy(&client->lock);
	free(client);
}

/* It stays loaded: libcurl's dependencies do not survive being unloaded. */
static bool load_library(struct library *library)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW);

	if (!handle)
		return false;
	library->begin = dlsym(handle, "debuginfod_begin");
	library->end = dlsym(handle, "debuginfod_end");
	library->set_progress = dlsym(handle, "debuginfod_set_progressfn");
	library->find = dlsym(handle, "debuginfod_find_debuginfo");
	return library->begin && library->end && library->set_progress && library->find;
}

struct debuginfod *debuginfod_alloc(const struct notifier *notifier, void (*on_done)(void *context),
				    void *context)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct library library;

	if (!servers || !*servers) {
		notify(notifier, "debuginfod has no server to ask. Set DEBUGINFOD_URLS, and "
				 "pass it on with sudo --preserve-env=DEBUGINFOD_URLS.");
		return NULL;
	}
	if (!load_library(&library)) {
		notify(notifier,
		       "debuginfod needs " LIBRARY ". Install it (Debian: libdebuginfod1).");
		return NULL;
	}

	struct debuginfod *client = shared_alloc(sizeof(*client), 0, destroy);

	client->notifier = notifier;
	client->on_done = on_done;
	client->context = context;
	client->library = library;
	pthread_mutex_init(&client->lock, NULL);
	return client;
}

void debuginfod_free(struct debuginfod *client)
{
	if (!client)
		return;
	pthread_mutex_lock(&client->lock);
	client->ending = true;
	pthread_mutex_unlock(&client->lock);
	shared_put(client);
}

static struct download *start_download(struct debuginfod *client, const struct build_id *id,
				       const char *name)
{
	struct download *download = xnew(struct download);
	struct buffer escaped = { 0 };

	escape_c_string(&escaped, name);
	download->id = *id;
	download->name = buffer_take(&escaped);
	vector_push(&client->downloads, download);
	if (!client->running) {
		client->running = true;
		client->heard_at = monotonic_ns();
		pthread_detach(thread_spawn("ttop-debuginfod", run_downloads, shared_get(client)));
	}
	return download;
}

static bool has_lost_patience(struct debuginfod *client)
{
	if (monotonic_ns() - client->heard_at < PATIENCE_SECONDS * NS_PER_S)
		return false;
	if (!client->told_of_silence)
		notify(client->notifier,
		       "debuginfod: no answer for %d seconds, so frames are named without "
		       "it. Check DEBUGINFOD_URLS.",
		       PATIENCE_SECONDS);
	client->told_of_silence = true;
	return true;
}

bool debuginfod_fetch(struct debuginfod *client, const struct build_id *id, const char *name,
		      const char **path)
{
	uint64_t key = hash_bytes(id->bytes, id->length);

	pthread_mutex_lock(&client->lock);

	struct download *download = map_get(&client->by_id, key);

	if (!download && id->length && client->downloads.count < DOWNLOADS_MAX) {
		download = start_download(client, id, name);
		map_put(&client->by_id, key, download);
	}

	bool settled = !download || download->done || has_lost_patience(client);

	*path = download && download->done ? download->path : NULL;
	pthread_mutex_unlock(&client->lock);
	return settled;
}

bool debuginfod_fetch_common(struct debuginfod *client, struct elf_file *file, const char *name)
{
	const char *path = NULL;
	struct build_id id;

	if (!elf_file_lacks_common(file, &id))
		return true;

	bool settled = debuginfod_fetch(client, &id, name, &path);

	if (path)
		elf_file_use_common(file, &id, path);
	return settled;
}

void debuginfod_forget_failure(struct debuginfod *client, const struct build_id *id)
{
	uint64_t key = hash_bytes(id->bytes, id->length);

	pthread_mutex_lock(&client->lock);

	const struct download *download = map_get(&client->by_id, key);

	if (download && download->done && !download->path)
		map_remove(&client->by_id, key);
	pthread_mutex_unlock(&client->lock);
}
