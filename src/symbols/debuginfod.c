/* The client library is loaded only on request: it brings libcurl and thirty more with it. */
#include "debuginfod.h"
#include "namer.h"
#include <dlfcn.h>
#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/thread.h>
#include <ttop/base/units.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"
#define DOWNLOADS_MAX 4096
#define PROGRESS_INTERVAL (2 * NS_PER_S)

struct debuginfod_client;

typedef int progress_function(struct debuginfod_client *session, long done, long total);

struct library {
	struct debuginfod_client *(*begin)(void);
	void (*end)(struct debuginfod_client *session);
	void (*set_progress)(struct debuginfod_client *session, progress_function *progress);
	int (*find)(struct debuginfod_client *session, const unsigned char *id, int length,
		    char **path);
};

struct debuginfod {
	const struct symbols_options *options;
	void (*on_done)(void *context);
	void *context;
	struct library library;
	struct worker *worker;
	struct map downloads;
	atomic_bool ending;
};

struct download {
	struct debuginfod *client;
	struct build_id id;
	char *name, *path;
	uint64_t reported_at;
	atomic_bool done;
};

/* The progress callback has no argument of ours. */
static _Thread_local struct download *current;

static int report_progress(struct debuginfod_client *session, long done, long total)
{
	uint64_t now = monotonic_ns();

	if (now - current->reported_at >= PROGRESS_INTERVAL) {
		struct buffer sizes = { 0 };

		format_size(&sizes, MAX(done, 0));
		if (total > 0) {
			buffer_add_text(&sizes, " of ");
			format_size(&sizes, total);
		}
		symbols_notice(current->client->options, "debuginfod: %s: %s so far", current->name,
			       buffer_text(&sizes));
		buffer_free(&sizes);
		current->reported_at = now;
	}
	return atomic_load(&current->client->ending);
}

static void run_download(void *context)
{
	struct download *download = context;
	struct debuginfod *client = download->client;
	struct debuginfod_client *session =
		atomic_load(&client->ending) ? NULL : client->library.begin();

	if (session) {
		current = download;
		download->reported_at = monotonic_ns();
		symbols_notice(client->options, "debuginfod: asking for the debug file of %s",
			       download->name);
		client->library.set_progress(session, report_progress);

		int fd = client->library.find(session, download->id.bytes, download->id.length,
					      &download->path);

		if (fd >= 0)
			symbols_notice(client->options, "debuginfod: %s: done", download->name);
		else if (!atomic_load(&client->ending))
			symbols_notice(client->options, "debuginfod: %s: %s", download->name,
				       fd == -ENOENT ? "no server has it" : errno_text(-fd));
		file_close(&fd);
		client->library.end(session);
	}
	atomic_store(&download->done, true);
	client->on_done(client->context);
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

struct debuginfod *debuginfod_alloc(const struct symbols_options *options,
				    void (*on_done)(void *context), void *context)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct library library;

	if (!servers || !*servers) {
		symbols_notice(options,
			       "--debuginfod has no server to ask. Set DEBUGINFOD_URLS, and "
			       "pass it on with sudo --preserve-env=DEBUGINFOD_URLS.");
		return NULL;
	}
	if (!load_library(&library)) {
		symbols_notice(options, "--debuginfod needs " LIBRARY
					". Install it (Debian: libdebuginfod1).");
		return NULL;
	}

	struct debuginfod *client = xnew(struct debuginfod);

	client->options = options;
	client->on_done = on_done;
	client->context = context;
	client->library = library;
	client->worker = worker_alloc("ttop-debuginfod");
	return client;
}

static void free_download(void *value)
{
	struct download *download = value;

	free(download->name);
	free(download->path);
	free(download);
}

void debuginfod_free(struct debuginfod *client)
{
	if (!client)
		return;
	atomic_store(&client->ending, true);
	worker_free(client->worker);
	map_free(&client->downloads, free_download);
	free(client);
}

bool debuginfod_fetch(struct debuginfod *client, const struct build_id *id, const char *name,
		      const char **path)
{
	uint64_t key = hash_bytes(id->bytes, id->length);
	struct download *download = map_get(&client->downloads, key);

	*path = NULL;
	if (!id->length || (!download && client->downloads.count >= DOWNLOADS_MAX))
		return true;
	if (!download) {
		struct buffer escaped = { 0 };

		escape_c_string(&escaped, name);
		download = xnew(struct download);
		download->client = client;
		download->id = *id;
		download->name = buffer_take(&escaped);
		map_put(&client->downloads, key, download);
		worker_post(client->worker, run_download, download);
	}
	if (!atomic_load(&download->done))
		return false;
	*path = download->path;
	return true;
}
