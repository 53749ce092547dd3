/* Opens a held file for reading, when it is first needed. */
#include "file_search.h"
#include "held_file.h"
#include "remote.h"
#include <fcntl.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/process/mapped_file.h>

int mapped_file_try_begin(struct mapped_file *file)
{
	struct held_file *held = held_file_of(file);

	pthread_mutex_lock(&held->lock);

	int fd = held->fd;
	bool may_hang = held->is_remote;
	dev_t device = held->status.st_dev;

	held->readers += fd >= 0;
	pthread_mutex_unlock(&held->lock);
	if (fd < 0 || !may_hang || remote_answers(device, fd))
		return fd;
	file_pool_report_hang(held->pool, file->path->text);
	mapped_file_end(file);
	return -1;
}

void mapped_file_end(struct mapped_file *file)
{
	struct held_file *held = held_file_of(file);

	pthread_mutex_lock(&held->lock);
	held->readers--;
	pthread_mutex_unlock(&held->lock);
}

/* Takes over @opened, and starts a read. */
static int adopt(struct held_file *held, const struct found_file *opened)
{
	uint64_t now = monotonic_ns();
	int spare = opened->fd;

	pthread_mutex_lock(&held->lock);
	if (!held->was_found) {
		held->was_found = true;
		held->status = opened->status;
		held->is_remote = opened->is_remote;
	}
	if (held->fd < 0 && held->pin < 0) {
		held->unmapped_ns = now;
		held->held_until_ns = now + RELEASE_DELAY;
	}
	if (held->fd < 0) {
		held->fd = opened->fd;
		spare = held->pin;
		held->pin = -1;
	}
	held->readers++;

	int fd = held->fd;

	pthread_mutex_unlock(&held->lock);
	held_file_close(held, spare);
	return fd;
}

int mapped_file_begin(struct mapped_file *file)
{
	struct held_file *held = held_file_of(file);
	int fd = mapped_file_try_begin(file);

	if (fd >= 0 || file->kind != MAPPED_REGULAR)
		return fd;
	pthread_mutex_lock(&held->lock);

	struct found_file found = { fcntl(held->pin, F_DUPFD_CLOEXEC, 0), held->is_remote,
				    held->status };
	const struct ancestry ancestry = held->ancestry;
	const struct mapping_record record = held->record;

	pthread_mutex_unlock(&held->lock);
	if (found.fd >= 0 ? !found_file_reopen(&found) :
			    record.inode && !file_search(&ancestry, &record, true, &found))
		file_pool_report_hang(held->pool, file->path->text);
	return found.fd < 0 ? -1 : adopt(held, &found);
}

enum file_change mapped_file_change(struct mapped_file *file)
{
	struct held_file *held = held_file_of(file);
	struct stat now;

	pthread_mutex_lock(&held->lock);

	int fd = held->fd;

	pthread_mutex_unlock(&held->lock);

	bool is_known = !fstat(fd, &now);

	/* Only now is it certain that the descriptor did not stand for a copy. */
	pthread_mutex_lock(&held->lock);

	struct stat then = held->status;
	enum file_change change_before_copy = held->change_before_copy;
	bool is_copy = held->is_copy;

	pthread_mutex_unlock(&held->lock);
	if (is_copy)
		return change_before_copy;
	if (!is_known)
		return FILE_CHANGED;
	if (is_same_version(&then, &now))
		return FILE_UNCHANGED;
	then.st_ctim = now.st_ctim;
	return is_same_version(&then, &now) && held_file_check_users(held) ?
		       FILE_PROBABLY_UNCHANGED :
		       FILE_CHANGED;
}

void mapped_file_expect_reads(struct mapped_file *file, int count)
{
	held_file_of(file)->expected_reads += count;
}

bool mapped_file_is_mapped(struct mapped_file *file)
{
	struct held_file *held = held_file_of(file);

	pthread_mutex_lock(&held->lock);

	bool is_mapped = held->users.count;

	pthread_mutex_unlock(&held->lock);
	return is_mapped || file->kind == MAPPED_VDSO;
}

bool mapped_file_is_remote(struct mapped_file *file)
{
	struct held_file *held = held_file_of(file);

	pthread_mutex_lock(&held->lock);

	bool is_remote = held->is_remote;

	pthread_mutex_unlock(&held->lock);
	return is_remote;
}

struct ancestry mapped_file_ancestry(struct mapped_file *file)
{
	struct held_file *held = held_file_of(file);

	pthread_mutex_lock(&held->lock);

	struct ancestry ancestry = held->ancestry;

	pthread_mutex_unlock(&held->lock);
	return ancestry;
}

int mapped_file_find_perf_map(struct mapped_file *file, struct stat *status)
{
	struct held_file *held = held_file_of(file);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", held->inner_pid);
	pthread_mutex_lock(&held->lock);

	bool is_copy = held->is_copy;
	int own = fcntl(is_copy ? held->fd : held->pin, F_DUPFD_CLOEXEC, 0), fd = own;

	pthread_mutex_unlock(&held->lock);
	if (!is_copy) {
		fd = openat(own, held->shares_tmp ? path : path_basename(path),
			    O_PATH | O_NOFOLLOW | O_CLOEXEC);
		file_close(&own);
	}
	/* Anyone can write to /tmp, so only the process's own user and root are believed. */
	if (fd >= 0 && (fstat(fd, status) || !S_ISREG(status->st_mode) ||
			(!is_copy && status->st_uid && status->st_uid != held->owner)))
		file_close(&fd);
	return fd;
}
