#include "file_release.h"
#include "file_search.h"
#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/kernel/proc.h>
#include <ttop/process/mapped_files.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define VDSO "[vdso]"
#define VDSO_MAX (64 * KIB)
#define FILES_MAX 16384
#define FILES_BETWEEN_SWEEPS 64
#define SWEEP_INTERVAL NS_PER_S

struct mapped_files {
	struct file_pool pool;
	struct file_releaser *releaser; /* NULL until it is enabled */
	VECTOR(struct held_file *) all;
	struct map by_key;
	uint64_t compat_vdso_key; /* of the latest that could be read */
	uint64_t swept_ns, jit_serial;
	size_t count_after_sweep, count_max;
	bool told_of_descriptors;
	void (*observer)(void *context, const char *path);
	void *observer_context;
	struct file_finder finder;
};

struct mapped_files *mapped_files_alloc(const struct notifier *notifier)
{
	struct mapped_files *files = xnew(struct mapped_files);

	files->pool.notifier = *notifier;
	return files;
}

void mapped_files_observe(struct mapped_files *files,
			  void (*observer)(void *context, const char *path), void *context)
{
	files->observer = observer;
	files->observer_context = context;
}

void mapped_files_enable(struct mapped_files *files)
{
	struct rlimit limit = { 1024, 1024 };

	getrlimit(RLIMIT_NOFILE, &limit);
	files->count_max = MIN(limit.rlim_cur / 2, FILES_MAX);
	if (!files->releaser)
		files->releaser = file_releaser_alloc();
}

void mapped_files_use_finder(struct mapped_files *files, const struct file_finder *finder)
{
	files->finder = *finder;
}

void mapped_files_free(struct mapped_files *files)
{
	if (files->releaser)
		file_releaser_free(files->releaser);
	vector_for_each(held, &files->all)
		shared_put(*held);
	vector_free(&files->all);
	map_free(&files->by_key, NULL);
	free(files);
}

static void sweep(struct mapped_files *files)
{
	size_t kept = 0;

	vector_for_each(item, &files->all) {
		struct held_file *held = *item;
		/* This list has one reference, and the releaser has another. */
		bool is_wanted = held->file.kind == MAPPED_VDSO ?
					 held->key == files->compat_vdso_key ||
						 held->file.shared.references > 1 :
					 held->file.shared.references > 2;

		if (is_wanted) {
			files->all.items[kept++] = held;
			continue;
		}
		if (map_get(&files->by_key, held->key) == held)
			map_remove(&files->by_key, held->key);
		file_releaser_remove(files->releaser, held);
		shared_put(held);
	}
	files->all.count = files->count_after_sweep = kept;
	files->swept_ns = monotonic_ns();
}

void mapped_files_collect(struct mapped_files *files, uint64_t handled_ns)
{
	if (!files->releaser || files->finder.find)
		return;
	file_releaser_advance(files->releaser, handled_ns,
			      atomic_exchange(&files->pool.has_unused, false));
	if (files->all.count > files->count_after_sweep + FILES_BETWEEN_SWEEPS ||
	    monotonic_ns() - files->swept_ns > SWEEP_INTERVAL)
		sweep(files);
}

static bool may_hold_descriptor(struct mapped_files *files)
{
	if (files->all.count < files->count_max)
		return true;
	if (!files->told_of_descriptors)
		notify(&files->pool.notifier,
		       "too many programs and libraries to keep open, so some frames lack names. "
		       "Raise the descriptor limit (ulimit -n).");
	files->told_of_descriptors = true;
	return false;
}

static struct held_file *add(struct mapped_files *files, struct held_file *held, uint64_t key)
{
	held->key = key;
	map_put(&files->by_key, key, held);
	vector_push(&files->all, held);
	if (held->file.kind != MAPPED_VDSO && !files->finder.find)
		file_releaser_add(files->releaser, held);
	return held;
}

/* Whether @held is held and unchanged. While it is held, no other file can get its inode. */
static bool is_still_good(struct held_file *held)
{
	struct stat now;

	pthread_mutex_lock(&held->lock);

	int fd = held->fd < 0 || held->is_copy ? held->pin : held->fd;
	bool is_good = !held->is_remote && fd >= 0 && !fstat(fd, &now) &&
		       is_same_version(&held->status, &now);

	pthread_mutex_unlock(&held->lock);
	return is_good;
}

static bool is_same_file(struct held_file *held, const struct found_file *found)
{
	pthread_mutex_lock(&held->lock);

	bool is_same = found->fd < 0 ?
			       !held->was_found :
			       held->was_found && is_same_version(&held->status, &found->status);

	pthread_mutex_unlock(&held->lock);
	return is_same;
}

static struct held_file *alloc_regular(struct mapped_files *files, uint64_t key, const char *path,
				       const struct found_file *found)
{
	const struct stat *status = &found->status;
	uint64_t times = hash_add(hash_bytes(&status->st_mtim, sizeof(status->st_mtim)),
				  hash_bytes(&status->st_ctim, sizeof(status->st_ctim)));
	struct held_file *held = held_file_alloc(
		&files->pool, MAPPED_REGULAR, path,
		found->fd < 0 ? key : hash_add(hash_add(key, status->st_size), times));

	held->was_found = found->fd >= 0;
	held->file.inode = held->was_found ? status->st_ino : 0;
	held->is_remote = found->is_remote;
	held->status = *status;
	return held;
}

/* Takes over @pin, which may be -1. */
static void note_mapping(struct held_file *held, const struct ancestry *ancestry,
			 const struct mapping_record *record, int pin)
{
	pthread_mutex_lock(&held->lock);
	held->ancestry = *ancestry;
	held->record = *record;
	held->record.path = held->file.path->text;
	held->record.time_ns = record->time_ns ?: monotonic_ns();
	held->held_until_ns = MAX(held->held_until_ns,
				  held->record.time_ns + USER_CHECK_INTERVAL + RELEASE_DELAY);
	if (held->pin < 0 && (held->fd < 0 || held->is_copy)) {
		held->pin = pin;
		pin = -1;
	}
	pthread_mutex_unlock(&held->lock);
	file_close(&pin);
}

static struct held_file *find_regular(struct mapped_files *files, const struct ancestry *ancestry,
				      struct mapping_record *record)
{
	uint64_t device = makedev(record->device_major, record->device_minor);
	uint64_t key = hash_add(hash_add(hash_text(record->path), device), record->inode);
	struct held_file *held = map_get(&files->by_key, key);
	struct found_file found = { .fd = -1 };

	/* As a user, the process keeps the file from being released during this look at it. */
	if (held)
		held_file_add_user(&held->file, ancestry->pids[0], record->start,
				   record->start + record->length);
	if (held && is_still_good(held)) {
		note_mapping(held, ancestry, record, -1);
		return held;
	}
	if (!may_hold_descriptor(files))
		record->inode = 0;
	if (record->inode && !file_search(ancestry, record, false, &found))
		file_pool_report_hang(&files->pool, record->path);
	if (held && is_same_file(held, &found)) {
		note_mapping(held, ancestry, record, found.fd);
		return held;
	}
	if (held)
		held_file_remove_user(&held->file, ancestry->pids[0], record->time_ns);
	held = alloc_regular(files, key, record->path, &found);
	held_file_add_user(&held->file, ancestry->pids[0], record->start,
			   record->start + record->length);
	note_mapping(held, ancestry, record, found.fd);
	return add(files, held, key);
}

static struct held_file *add_vdso(struct mapped_files *files, uint64_t key, const void *bytes,
				  size_t size)
{
	struct held_file *held = held_file_alloc(&files->pool, MAPPED_VDSO, VDSO, key);

	held->fd = size ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	held->is_copy = true;
	if (held->fd >= 0 && file_write_all(held->fd, bytes, size))
		file_close(&held->fd);
	return add(files, held, key);
}

/* All 64-bit processes have the vDSO that ttop has. */
static struct held_file *find_native_vdso(struct mapped_files *files)
{
	uint64_t key = hash_text(VDSO);
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	return map_get(&files->by_key, key) ?:
					      add_vdso(files, key, own,
				       own ? own->e_shoff + own->e_shnum * own->e_shentsize : 0);
}

/* The 32-bit one exists only in such processes. When this one is gone, an earlier one's serves. */
static struct held_file *find_compat_vdso(struct mapped_files *files, pid_t pid,
					  const struct mapping_record *record)
{
	char path[32], *bytes = xmalloc(VDSO_MAX);

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);

	int memory = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got =
		memory < 0 ? 0 : pread(memory, bytes, MIN(record->length, VDSO_MAX), record->start);
	size_t size = got >= SELFMAG && !memcmp(bytes, ELFMAG, SELFMAG) ? got : 0;

	if (size)
		files->compat_vdso_key = hash_bytes(bytes, size);

	struct held_file *held = map_get(&files->by_key, files->compat_vdso_key) ?:
					 add_vdso(files, files->compat_vdso_key, bytes, size);

	file_close(&memory);
	free(bytes);
	return held;
}

static struct held_file *find_recorded(struct mapped_files *files,
				       const struct mapping_record *record)
{
	uint64_t key = hash_add(hash_text(record->path), record->inode);
	struct held_file *held = map_get(&files->by_key, key);
	struct found_file found = { .fd = -1 };

	if (!strcmp(record->path, VDSO) && record->start > UINT32_MAX &&
	    files->finder.is_this_kernel)
		return find_native_vdso(files);
	if (held)
		return held;
	if (may_hold_descriptor(files))
		found.fd = files->finder.find(files->finder.context, record->path);
	if (found.fd >= 0 && fstat(found.fd, &found.status))
		file_close(&found.fd);
	held = alloc_regular(files, key, record->path, &found);
	held->pin = found.fd;
	return add(files, held, key);
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "[anon",	    "[heap]",	"[stack",
						"/SYSV",  "/anon_hugepage", "/dev/zero" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

struct mapped_file *mapped_files_find(struct mapped_files *files, const struct ancestry *ancestry,
				      const struct mapping_record *record)
{
	struct mapping_record plain = *record;
	char path[PATH_MAX];
	size_t length = strnlen(record->path, sizeof(path) - 1), suffix = strlen(DELETED);

	if (!files->releaser || is_anonymous(record->path))
		return NULL;
	if (files->finder.find)
		return &find_recorded(files, record)->file;
	if (!strcmp(record->path, VDSO))
		return record->start > UINT32_MAX ?
			       &find_native_vdso(files)->file :
			       &find_compat_vdso(files, ancestry->pids[0], record)->file;
	if (length > suffix && !strcmp(record->path + length - suffix, DELETED))
		length -= suffix;
	plain.path = memcpy(path, record->path, length);
	path[length] = '\0';
	if (files->observer)
		files->observer(files->observer_context, path);
	return &find_regular(files, ancestry, &plain)->file;
}

/* The last number on the line of @status that begins with @label. */
static long last_number(const char *status, const char *label, long otherwise)
{
	const char *line = strstr(status, label), *at = line ? strchrnul(line + 1, '\n') : NULL;

	if (!line)
		return otherwise;
	while (isdigit((unsigned char)at[-1]))
		at--;
	return strtol(at, NULL, 10);
}

struct mapped_file *mapped_files_add_jit(struct mapped_files *files, pid_t pid)
{
	if (!files->releaser)
		return NULL;

	uint64_t key = hash_add(hash_text("[jit]"), ++files->jit_serial);
	struct held_file *held = held_file_alloc(&files->pool, MAPPED_JIT, "[jit]", key);

	if (files->finder.find) {
		held->inner_pid = pid;
		held->owner = geteuid();
		held->shares_tmp = files->finder.is_this_host;
		return &add(files, held, key)->file;
	}

	pid_t thread = proc_live_thread(pid, pid) ?: pid;
	struct buffer status = { 0 };
	struct stat ours, theirs;

	file_read(&status, 64 * KIB, "/proc/%d/status", pid);
	held->inner_pid = (pid_t)last_number(status.data, "\nNSpid:", pid);
	held->owner = (uid_t)last_number(status.data, "\nUid:", geteuid());
	buffer_free(&status);
	/* A container's /tmp is held, so that its perf map can be read just after it has ended. */
	held->pin = target_file_find(thread, "/tmp");
	held->shares_tmp = held->pin < 0 ? held->inner_pid == pid :
					   !fstat(held->pin, &theirs) && !stat("/tmp", &ours) &&
						   ours.st_dev == theirs.st_dev &&
						   ours.st_ino == theirs.st_ino;
	if (held->shares_tmp || !may_hold_descriptor(files))
		file_close(&held->pin);
	held->ancestry.pids[0] = pid;
	held_file_add_user(&held->file, pid, 0, 0);
	return &add(files, held, key)->file;
}
