/* The inside of a mapped_file: its descriptors, and the processes that map it. */
#pragma once

#include <pthread.h>
#include <ttop/base/map.h>
#include <ttop/base/notifier.h>
#include <ttop/base/units.h>
#include <ttop/process/mapping.h>

/* How often /proc is asked whether a file is still mapped: the kernel reports no unmapping. */
#define USER_CHECK_INTERVAL (200 * NS_PER_MS)
/* How long a file that is still needed is held after its last user, before it is copied. */
#define RELEASE_DELAY (50 * NS_PER_MS)
/*
 * How long an unused file stays open for the next program, where that keeps no mount busy. With the
 * wait for the next check, it must stay below half a second.
 */
#define PARKING_TIME (250 * NS_PER_MS)

/* What all files share. */
struct file_pool {
	struct notifier notifier;
	atomic_bool told_of_hang;
	atomic_bool has_unused; /* a file has lost its last user */
	atomic_size_t copied_bytes;
};

struct file_user {
	pid_t tid; /* a thread whose /proc entry shows the mappings */
	uint64_t start, end;
};

struct held_file {
	struct mapped_file file;
	struct file_pool *pool;
	uint64_t key;
	atomic_int expected_reads;
	/* For MAPPED_JIT. */
	pid_t inner_pid; /* in its own namespace */
	uid_t owner;
	bool shares_tmp; /* else @pin is its /tmp */

	pthread_mutex_t lock; /* for all that follows; never held across a slow call */
	struct ancestry ancestry;
	struct mapping_record record; /* the latest */
	bool was_found, is_remote;
	struct stat status; /* when it was first found */
	int pin;	    /* O_PATH, or -1 */
	int fd;		    /* reads the file or its copy, or -1 */
	unsigned int readers;
	bool is_copy;
	size_t copy_size;
	enum file_change change_before_copy;
	struct map users;	/* by pid */
	uint64_t unmapped_ns;	/* events up to then may need it */
	uint64_t held_until_ns; /* unless it has a user */
	uint64_t parked_until_ns;
	uint64_t checked_cpu_ns; /* the first user's at the last look; 0 after a change of users */
};

static inline struct held_file *held_file_of(struct mapped_file *file)
{
	return container_of(file, struct held_file, file);
}

struct held_file *held_file_alloc(struct file_pool *pool, enum mapped_file_kind kind,
				  const char *path, uint64_t hash);
/* Says once that a file system does not answer. */
void file_pool_report_hang(struct file_pool *pool, const char *path);
/* Whether the two are of one file that was not written to. Deletion changes only the ctime. */
bool is_same_version(const struct stat *then, const struct stat *now);

void held_file_add_user(struct mapped_file *file, pid_t pid, uint64_t start, uint64_t end);
void held_file_remove_user(struct mapped_file *file, pid_t pid, uint64_t time_ns);
/*
 * Drops users until one is found that is alive and maps the file, and holds the file through that
 * one's mount. False if none is left.
 */
bool held_file_check_users(struct held_file *held);
/*
 * The same, unless the user that was found last has not run since. @cpu_times, which is empty at
 * the start of a pass over all files, remembers each process's.
 */
void held_file_poll_users(struct held_file *held, struct map *cpu_times);
/* Closes @fd, which is -1 or a descriptor of the file. */
void held_file_close(const struct held_file *held, int fd);
/* With the lock: gives up the descriptor that reads, for the caller to close. */
int held_file_take_reader(struct held_file *held);
