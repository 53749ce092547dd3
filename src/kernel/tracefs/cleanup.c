/* The registry of steps that undo ttop's work, and the identity that marks that work. */
#include "tracefs_private.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <ttop/base/crash.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <unistd.h>

/*
 * A run is alive while it holds a lock on the byte of this file that its identity names. All
 * mounts of tracefs share the file and the kernel drops the lock with the process, so neither
 * namespaces nor a reused pid can mislead.
 */
#define LOCK_FILE "README"
#define IDENTITY_PREFIX "ttop_"
#define TOKEN_DIGITS 8

#define BUSY_RETRIES 20
#define BUSY_PAUSE_MS 10

struct cleanup {
	_Atomic(struct cleanup *) earlier;
	enum cleanup_action action;
	char *path, *text;
};

static struct flock lock_of(uint32_t token, short type)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = token, .l_len = 1 };
}

static int claim_identity(struct tracing *tracing)
{
	uint32_t token;

	if (getrandom(&token, sizeof(token), GRND_NONBLOCK) != sizeof(token))
		token = (uint32_t)monotonic_ns();

	struct flock lock = lock_of(token, F_RDLCK);

	file_close(&tracing->identity_fd);
	tracing->identity_fd = tracing_open_file(tracing, LOCK_FILE, O_RDONLY);
	if (tracing->identity_fd < 0 || fcntl(tracing->identity_fd, F_OFD_SETLK, &lock))
		return errno;
	snprintf(tracing->identity, sizeof(tracing->identity), IDENTITY_PREFIX "%d_%0*x", getpid(),
		 TOKEN_DIGITS, token);
	return 0;
}

const char *cleanup_identity(struct tracing *tracing, struct error *err)
{
	pthread_mutex_lock(&tracing->lock);

	int cause = tracing->identity[0] ? 0 : claim_identity(tracing);

	pthread_mutex_unlock(&tracing->lock);
	if (cause)
		tracing_explain(err, cause, "use tracefs");
	return cause ? NULL : tracing->identity;
}

/* The length of the identity that @name begins with, or 0. */
static size_t identity_length(const char *name)
{
	size_t length = strlen(IDENTITY_PREFIX);

	if (strncmp(name, IDENTITY_PREFIX, length))
		return 0;

	size_t pid_digits = strspn(name + length, "0123456789");

	length += pid_digits;
	if (!pid_digits || name[length++] != '_' ||
	    strspn(name + length, "0123456789abcdef") != TOKEN_DIGITS)
		return 0;
	length += TOKEN_DIGITS;
	return !name[length] || name[length] == '_' ? length : 0;
}

bool cleanup_names_this_process(const char *name)
{
	return identity_length(name) &&
	       strtol(name + strlen(IDENTITY_PREFIX), NULL, 10) == getpid();
}

enum cleanup_owner cleanup_owner_of(struct tracing *tracing, const char *name)
{
	size_t length = identity_length(name);

	if (!length)
		return OWNER_FOREIGN;
	pthread_mutex_lock(&tracing->lock);

	bool own = !strncmp(name, tracing->identity, length);

	pthread_mutex_unlock(&tracing->lock);
	if (own)
		return OWNER_SELF;

	uint32_t token = (uint32_t)strtoul(name + length - TOKEN_DIGITS, NULL, 16);
	struct flock lock = lock_of(token, F_WRLCK);
	int fd = tracing_open_file(tracing, LOCK_FILE, O_RDONLY);
	bool dead = fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK;

	file_close(&fd);
	return dead ? OWNER_DEAD_TTOP : OWNER_LIVE_TTOP;
}

static int try_step(const struct tracing *tracing, const struct cleanup *step)
{
	if (step->action == CLEANUP_REMOVE_DIRECTORY)
		return unlinkat(tracing->root, step->path, AT_REMOVEDIR);
	return tracing_write(tracing, step->path, step->action == CLEANUP_SET ? O_TRUNC : O_APPEND,
			     step->text);
}

/* Async-signal-safe. A forked command can keep a file busy for a moment. */
static int take_step(const struct tracing *tracing, const struct cleanup *step)
{
	for (int retries = BUSY_RETRIES; try_step(tracing, step) && errno != ENOENT; retries--) {
		if (errno != EBUSY || !retries)
			return -1;
		poll(NULL, 0, BUSY_PAUSE_MS);
	}
	return 0;
}

static bool keeps_tracing_busy(int directory, const char *name, int fd)
{
	static const char perf[] = "anon_inode:[perf_event]";
	char link[sizeof(perf)] = "";
	struct statfs system;
	struct stat file;

	if (readlinkat(directory, name, link, sizeof(link) - 1) > 0 && !strcmp(link, perf))
		return true;
	return !fstatfs(fd, &system) && system.f_type == TRACEFS_MAGIC && !fstat(fd, &file) &&
	       S_ISREG(file.st_mode);
}

/* Other threads still run, so the descriptors are replaced instead of freed for reuse. */
static void release_busy_descriptors(void)
{
	int directory = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char entries[2 * KIB] __attribute__((aligned(8)));

	for (ssize_t size;
	     (size = syscall(SYS_getdents64, directory, entries, sizeof(entries))) > 0;) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			const char *name = entries + at + offsetof(struct dirent64, d_name);
			int fd = 0;

			for (const char *digit = name; *digit >= '0'; digit++)
				fd = fd * 10 + (*digit - '0');
			if (name[0] != '.' && keeps_tracing_busy(directory, name, fd))
				dup3(directory, fd, O_CLOEXEC);
			at += entry->d_reclen;
		}
	}
	file_close(&directory);
}

static void on_crash(void *context)
{
	struct tracing *tracing = context;
	const struct cleanup *step = atomic_exchange(&tracing->latest, NULL);

	if (step)
		release_busy_descriptors();
	for (; step; step = step->earlier)
		take_step(tracing, step);
}

struct cleanup *cleanup_add(struct tracing *tracing, enum cleanup_action action, const char *path,
			    const char *text)
{
	struct cleanup *step = xnew(struct cleanup);

	step->action = action;
	step->path = xstrdup(path);
	step->text = xasprintf("%s%s", text, action == CLEANUP_APPEND ? "\n" : "");
	pthread_mutex_lock(&tracing->lock);
	if (!tracing->hooked)
		crash_hook_add(on_crash, tracing);
	tracing->hooked = true;
	step->earlier = tracing->latest;
	tracing->latest = step;
	pthread_mutex_unlock(&tracing->lock);
	return step;
}

void cleanup_forget(struct tracing *tracing, struct cleanup *step)
{
	_Atomic(struct cleanup *) *link = &tracing->latest;

	if (!step)
		return;
	pthread_mutex_lock(&tracing->lock);
	while (*link && *link != step)
		link = &(*link)->earlier;

	/* The step is missing only if the crash handler has taken the list. */
	bool listed = *link;

	if (listed)
		*link = step->earlier;
	pthread_mutex_unlock(&tracing->lock);
	if (!listed)
		return;
	free(step->path);
	free(step->text);
	free(step);
}

int cleanup_run(struct tracing *tracing, struct cleanup *step, struct error *err)
{
	if (step && take_step(tracing, step)) {
		int cause = errno;
		char what[400];

		if (step->action == CLEANUP_REMOVE_DIRECTORY)
			snprintf(what, sizeof(what), "remove %s", step->path);
		else
			snprintf(what, sizeof(what), "write '%.*s' to %s",
				 (int)strcspn(step->text, "\n"), step->text, step->path);
		return tracing_explain(err, cause, what);
	}
	cleanup_forget(tracing, step);
	return 0;
}

void cleanup_finish(struct tracing *tracing)
{
	for (struct cleanup *step; (step = tracing->latest);) {
		take_step(tracing, step);
		cleanup_forget(tracing, step);
	}
	if (tracing->hooked)
		crash_hook_remove(on_crash, tracing);
	file_close(&tracing->identity_fd);
}
