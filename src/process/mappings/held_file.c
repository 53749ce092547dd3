#include "held_file.h"
#include "remote.h"
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/kernel/proc.h>
#include <unistd.h>

void held_file_close(const struct held_file *held, int fd)
{
	if (held->is_remote)
		remote_close(&fd);
	file_close(&fd);
}

int held_file_take_reader(struct held_file *held)
{
	int fd = held->fd;

	held->pool->copied_bytes -= held->copy_size;
	held->copy_size = 0;
	held->is_copy = false;
	held->fd = -1;
	return fd;
}

static void destroy(struct shared *shared)
{
	struct held_file *held = (struct held_file *)shared;

	held_file_close(held, held->pin);
	held_file_close(held, held_file_take_reader(held));
	map_free(&held->users, free);
	pthread_mutex_destroy(&held->lock);
	shared_put(held->file.path);
	free(held);
}

struct held_file *held_file_alloc(struct file_pool *pool, enum mapped_file_kind kind,
				  const char *path, uint64_t hash)
{
	struct held_file *held = shared_alloc(sizeof(*held), hash, destroy);

	held->file.kind = kind;
	held->file.path = string_alloc(path, strlen(path));
	held->pool = pool;
	held->pin = held->fd = -1;
	pthread_mutex_init(&held->lock, NULL);
	return held;
}

void file_pool_report_hang(struct file_pool *pool, const char *path)
{
	struct buffer shown = { 0 };

	if (atomic_exchange(&pool->told_of_hang, true))
		return;
	escape_c_string(&shown, path);
	notify(&pool->notifier,
	       "the file system of %s does not answer, so callchains stop in its files.",
	       buffer_text(&shown));
	buffer_free(&shown);
}

bool is_same_version(const struct stat *then, const struct stat *now)
{
	return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
	       then->st_size == now->st_size &&
	       !memcmp(&then->st_mtim, &now->st_mtim, sizeof(now->st_mtim)) &&
	       (!now->st_nlink || !memcmp(&then->st_ctim, &now->st_ctim, sizeof(now->st_ctim)));
}

void held_file_add_user(struct mapped_file *file, pid_t pid, uint64_t start, uint64_t end)
{
	struct held_file *held = held_file_of(file);

	if (file->kind == MAPPED_VDSO)
		return;

	struct file_user *user = xnew(struct file_user);

	*user = (struct file_user){ pid, start, end };
	pthread_mutex_lock(&held->lock);
	free(map_put(&held->users, pid, user));
	held->checked_cpu_ns = 0;
	pthread_mutex_unlock(&held->lock);
}

/* This asks no server. */
static bool identify(int directory, const char *path, struct statx *out)
{
	return !statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID,
		      out);
}

/* With the lock. */
static int original_fd(const struct held_file *held)
{
	return held->fd < 0 || held->is_copy ? held->pin : held->fd;
}

/* With the lock. ttop keeps its own root busy anyway, but a deleted file's space is wanted back. */
static bool may_park(const struct held_file *held)
{
	struct statx file, root;

	return held->file.kind == MAPPED_REGULAR && !held->is_remote && original_fd(held) >= 0 &&
	       identify(original_fd(held), "", &file) && file.stx_nlink &&
	       file.stx_mask & STATX_MNT_ID && identify(AT_FDCWD, "/", &root) &&
	       file.stx_mnt_id == root.stx_mnt_id;
}

/* With the lock. Returns whether that was the last user. */
static bool drop_user(struct held_file *held, pid_t pid, uint64_t time_ns)
{
	struct file_user *user = map_remove(&held->users, pid);
	bool was_last = user && !held->users.count;

	held->unmapped_ns = MAX(held->unmapped_ns, time_ns);
	held->checked_cpu_ns = 0;
	free(user);
	return was_last;
}

void held_file_remove_user(struct mapped_file *file, pid_t pid, uint64_t time_ns)
{
	struct held_file *held = held_file_of(file);

	pthread_mutex_lock(&held->lock);
	if (drop_user(held, pid, time_ns)) {
		held->held_until_ns = time_ns + RELEASE_DELAY;
		held->parked_until_ns = may_park(held) ? time_ns + PARKING_TIME : 0;
		held->pool->has_unused = true;
	}
	pthread_mutex_unlock(&held->lock);
}

/* Holding the file through a mount that its users have left would keep that mount busy. */
static void move_to_mount(struct held_file *held, const char *link, const struct statx *wanted)
{
	int pin = target_file_find(0, link), fd = -1;
	struct statx found;

	if (pin >= 0 && identify(pin, "", &found) && found.stx_ino == wanted->stx_ino) {
		pthread_mutex_lock(&held->lock);

		int old = held->pin;

		held->pin = pin;
		pin = old;
		if (!held->readers)
			fd = held_file_take_reader(held);
		pthread_mutex_unlock(&held->lock);
	}
	file_close(&pin);
	held_file_close(held, fd);
}

/* One call, which is enough while the mapping has the range that it was made with. */
static bool link_leads_to(struct held_file *held, const struct file_user *user,
			  const struct statx *ours)
{
	struct statx theirs;
	char link[80];

	if (held->file.kind == MAPPED_JIT)
		snprintf(link, sizeof(link), "/proc/%d/root/tmp", user->tid);
	else
		snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, user->tid,
			 user->start, user->end);
	if (!identify(AT_FDCWD, link, &theirs) || theirs.stx_ino != ours->stx_ino ||
	    theirs.stx_dev_major != ours->stx_dev_major ||
	    theirs.stx_dev_minor != ours->stx_dev_minor)
		return false;
	if (theirs.stx_mnt_id != ours->stx_mnt_id)
		move_to_mount(held, link, ours);
	return true;
}

/* Sets @user's range to where the process maps the file now. */
static bool find_in_maps(const struct mapping_record *wanted, struct file_user *user)
{
	struct buffer maps = { 0 };
	struct mapping_record line;
	bool found = false;

	file_read(&maps, PROC_MAPS_LIMIT, "/proc/%d/maps", user->tid);
	for (char *rest = maps.data; !found && mapping_record_next(&rest, &line);)
		found = (uint32_t)line.inode == (uint32_t)wanted->inode &&
			((line.device_major == wanted->device_major &&
			  line.device_minor == wanted->device_minor) ||
			 !strcmp(line.path, wanted->path));
	if (found)
		*user = (struct file_user){ user->tid, line.start, line.start + line.length };
	buffer_free(&maps);
	return found;
}

/* The main thread may have ended, and mprotect() may have split the mapping. */
static bool find_user_again(struct held_file *held, pid_t pid, const struct mapping_record *record,
			    const struct statx *ours, struct file_user *user)
{
	user->tid = proc_live_thread(pid, pid);
	if (!user->tid || (held->file.kind != MAPPED_JIT && !find_in_maps(record, user)))
		return false;
	/* Without CAP_SYS_ADMIN the link cannot be followed, and the list has to do. */
	return link_leads_to(held, user, ours) || held->file.kind != MAPPED_JIT;
}

bool held_file_check_users(struct held_file *held)
{
	bool is_used = false;

	pthread_mutex_lock(&held->lock);
	for (struct map_entry *entry; !is_used && (entry = map_next(&held->users, NULL));) {
		const struct file_user known = *(struct file_user *)entry->value;
		const struct mapping_record record = held->record;
		const pid_t pid = (pid_t)entry->key;
		struct file_user user = known;
		struct statx ours = { 0 };

		identify(original_fd(held), "", &ours);
		pthread_mutex_unlock(&held->lock);
		is_used = link_leads_to(held, &user, &ours) ||
			  find_user_again(held, pid, &record, &ours, &user);
		pthread_mutex_lock(&held->lock);

		struct file_user *current = map_get(&held->users, pid);

		/* The process may have mapped the file again meanwhile. */
		if (!current || current->start != known.start)
			continue;
		if (!is_used)
			drop_user(held, pid, monotonic_ns());
		else
			*current = user;
	}
	if (is_used)
		held->held_until_ns = monotonic_ns() + USER_CHECK_INTERVAL + RELEASE_DELAY;
	pthread_mutex_unlock(&held->lock);
	return is_used;
}

/* 0 if it is unknown. */
static uint64_t cpu_time_of(pid_t pid, struct map *known)
{
	uint64_t cpu_ns = (uintptr_t)map_get(known, pid);
	struct timespec time;
	clockid_t clock;

	if (!cpu_ns && !clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &time))
		cpu_ns = (uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
	if (cpu_ns)
		map_put(known, pid, (void *)(uintptr_t)cpu_ns);
	return cpu_ns;
}

void held_file_poll_users(struct held_file *held, struct map *cpu_times)
{
	pthread_mutex_lock(&held->lock);

	const struct map_entry *first = map_next(&held->users, NULL);
	/* Others can change what a process has as its /tmp. */
	uint64_t cpu_ns = first && held->file.kind != MAPPED_JIT ?
				  cpu_time_of((pid_t)first->key, cpu_times) :
				  0;
	bool has_slept = cpu_ns && cpu_ns == held->checked_cpu_ns;

	held->checked_cpu_ns = cpu_ns;
	if (has_slept)
		held->held_until_ns = monotonic_ns() + USER_CHECK_INTERVAL + RELEASE_DELAY;
	pthread_mutex_unlock(&held->lock);
	if (!has_slept)
		held_file_check_users(held);
}
