#include "file_release.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <ttop/base/file.h>
#include <ttop/base/thread.h>
#include <ttop/base/vector.h>
#include <ttop/process/mapped_file.h>
#include <unistd.h>

/* A larger file would take too long to copy. It is opened again by its path for each read. */
#define COPY_MAX (128 * MIB)
#define ALL_COPIES_MAX (512 * MIB)
#define RETRY_INTERVAL (10 * NS_PER_MS)

struct file_releaser {
	pthread_t thread;
	_Atomic uint64_t handled_ns;
	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t wake;
	struct map files;
	bool started, woken, ending;
};

/* A memfd with the contents of @fd, or -1. */
static int copy_to_memory(struct file_pool *pool, int fd, size_t *size)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || (size_t)status.st_size > COPY_MAX ||
	    pool->copied_bytes + status.st_size > ALL_COPIES_MAX)
		return -1;

	int copy = memfd_create("ttop-copy", MFD_CLOEXEC);

	for (off_t at = 0; copy >= 0 && at < status.st_size;)
		if (sendfile(copy, fd, &at, status.st_size - at) <= 0)
			file_close(&copy);
	*size = status.st_size;
	return copy;
}

/* Takes over @copy. Readers go on under the same descriptor number. */
static void install_copy(struct held_file *held, int copy, size_t size, enum file_change change)
{
	pthread_mutex_lock(&held->lock);

	/* The last close of a deleted file is slow, so it happens outside the lock. */
	int original = fcntl(held->fd, F_DUPFD_CLOEXEC, 0);

	held->fd = held->fd < 0 ? fcntl(copy, F_DUPFD_CLOEXEC, 0) : dup3(copy, held->fd, O_CLOEXEC);
	held->is_copy = true;
	held->copy_size = size;
	held->pool->copied_bytes += size;
	held->change_before_copy = change;
	pthread_mutex_unlock(&held->lock);
	file_close(&original);
	close(copy);
}

static void copy_perf_map(struct held_file *held)
{
	struct stat status;
	size_t size;
	int found = mapped_file_find_perf_map(&held->file, &status), fd = target_file_reopen(found);
	int copy = copy_to_memory(held->pool, fd, &size);

	if (copy >= 0)
		install_copy(held, copy, size, FILE_UNCHANGED);
	file_close(&found);
	file_close(&fd);
}

static void copy_code(struct held_file *held)
{
	size_t size;
	int fd = mapped_file_begin(&held->file), copy = copy_to_memory(held->pool, fd, &size);

	if (copy >= 0)
		install_copy(held, copy, size, mapped_file_change(&held->file));
	if (fd >= 0)
		mapped_file_end(&held->file);
}

/* With the lock. */
static bool holds_original(const struct held_file *held)
{
	return held->pin >= 0 || (held->fd >= 0 && !held->is_copy);
}

static bool is_needed(const struct held_file *held, uint64_t handled_ns)
{
	return held->readers || held->expected_reads || handled_ns < held->unmapped_ns;
}

/* Returns whether the file has no user, and should be released as soon as possible. */
static bool release_if_unused(struct held_file *held, uint64_t handled_ns)
{
	int pin = -1, fd = -1;

	pthread_mutex_lock(&held->lock);

	bool is_due = monotonic_ns() >= held->held_until_ns;

	if (!held->users.count && is_due && is_needed(held, handled_ns) && holds_original(held) &&
	    !held->is_copy && !held->is_remote && (size_t)held->status.st_size <= COPY_MAX) {
		pthread_mutex_unlock(&held->lock);
		(held->file.kind == MAPPED_JIT ? copy_perf_map : copy_code)(held);
		pthread_mutex_lock(&held->lock);
	}

	bool needed = is_needed(held, handled_ns);
	bool is_parked = !held->is_copy && monotonic_ns() < held->parked_until_ns;
	bool may_close = !held->users.count && !is_parked && (is_due || !needed);

	if (may_close) {
		pin = held->pin;
		held->pin = -1;
	}
	if (!held->readers &&
	    (held->is_copy ? !needed && (may_close || held->pin >= 0) : may_close))
		fd = held_file_take_reader(held);

	bool lingers = !held->users.count && holds_original(held) && (needed || !is_parked);

	pthread_mutex_unlock(&held->lock);
	file_close(&pin);
	held_file_close(held, fd);
	return lingers;
}

/* Without @cpu_times, the users are taken on trust. */
static bool review(struct held_file *held, uint64_t handled_ns, struct map *cpu_times)
{
	pthread_mutex_lock(&held->lock);

	bool is_open = held->pin >= 0 || held->fd >= 0;

	pthread_mutex_unlock(&held->lock);
	if (cpu_times && is_open)
		held_file_poll_users(held, cpu_times);
	return release_if_unused(held, handled_ns);
}

static void *run(void *context)
{
	struct file_releaser *releaser = context;
	VECTOR(struct held_file *) files = { 0 };
	uint64_t next_check = 0;

	pthread_mutex_lock(&releaser->lock);
	while (!releaser->ending) {
		uint64_t now = monotonic_ns();
		bool checks_users = now >= next_check, lingers = false;
		struct map cpu_times = { 0 };

		releaser->woken = false;
		files.count = 0;
		map_for_each(entry, &releaser->files)
			vector_push(&files, shared_get(entry->value));
		pthread_mutex_unlock(&releaser->lock);
		vector_for_each(held, &files) {
			lingers |= review(*held, releaser->handled_ns,
					  checks_users ? &cpu_times : NULL);
			shared_put(*held);
		}
		map_free(&cpu_times, NULL);
		if (checks_users)
			next_check = now + USER_CHECK_INTERVAL;
		pthread_mutex_lock(&releaser->lock);
		if (!releaser->woken && !releaser->ending)
			condition_wait_until(&releaser->wake, &releaser->lock,
					     lingers ? now + RETRY_INTERVAL : next_check);
	}
	pthread_mutex_unlock(&releaser->lock);
	vector_free(&files);
	return NULL;
}

struct file_releaser *file_releaser_alloc(void)
{
	struct file_releaser *releaser = xnew(struct file_releaser);

	pthread_mutex_init(&releaser->lock, NULL);
	condition_init(&releaser->wake);
	return releaser;
}

static void put_file(void *held)
{
	shared_put(held);
}

void file_releaser_free(struct file_releaser *releaser)
{
	pthread_mutex_lock(&releaser->lock);
	releaser->ending = true;
	pthread_cond_signal(&releaser->wake);
	pthread_mutex_unlock(&releaser->lock);
	if (releaser->started)
		pthread_join(releaser->thread, NULL);
	map_free(&releaser->files, put_file);
	pthread_mutex_destroy(&releaser->lock);
	pthread_cond_destroy(&releaser->wake);
	free(releaser);
}

void file_releaser_add(struct file_releaser *releaser, struct held_file *held)
{
	pthread_mutex_lock(&releaser->lock);
	map_put(&releaser->files, (uintptr_t)held, shared_get(held));
	if (!releaser->started)
		releaser->thread = thread_spawn("ttop-release", run, releaser);
	releaser->started = true;
	pthread_mutex_unlock(&releaser->lock);
}

void file_releaser_remove(struct file_releaser *releaser, struct held_file *held)
{
	pthread_mutex_lock(&releaser->lock);

	void *removed = map_remove(&releaser->files, (uintptr_t)held);

	pthread_mutex_unlock(&releaser->lock);
	shared_put(removed);
}

void file_releaser_advance(struct file_releaser *releaser, uint64_t handled_ns, bool wake)
{
	releaser->handled_ns = handled_ns;
	if (!wake)
		return;
	pthread_mutex_lock(&releaser->lock);
	releaser->woken = true;
	pthread_cond_signal(&releaser->wake);
	pthread_mutex_unlock(&releaser->lock);
}
