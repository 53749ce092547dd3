#include "remote.h"
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/base/units.h>
#include <unistd.h>

#define PATIENCE (2 * NS_PER_S)
/* A server that is down often has many mounts, and each would cost the whole wait. */
#define PATIENCE_BESIDE_SILENT (200 * NS_PER_MS)
#define ANSWER_LIFE (50 * NS_PER_MS)
#define ZFS_MAGIC 0x2fc12fc1

struct call {
	dev_t device;
	job_function *job, *discard;
	void *context;
	pthread_cond_t returned;
	bool has_returned, is_overdue;
	struct call *next_overdue;
};

/* Static, since an overdue call outlives whoever made it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct call *overdue;
static struct answer {
	dev_t device;
	uint64_t time_ns;
} answers[16];

bool device_may_be_remote(dev_t device)
{
	return !major(device);
}

bool file_is_remote(int fd)
{
	static const uint32_t local[] = { TMPFS_MAGIC,		 RAMFS_MAGIC,	    HUGETLBFS_MAGIC,
					  OVERLAYFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, ZFS_MAGIC };
	struct statfs filesystem;

	if (fstatfs(fd, &filesystem))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(local); i++)
		if ((uint32_t)filesystem.f_type == local[i])
			return false;
	return true;
}

static void call_free(struct call *call)
{
	pthread_cond_destroy(&call->returned);
	free(call);
}

static void *run_call(void *context)
{
	struct call *call = context;

	call->job(call->context);
	pthread_mutex_lock(&lock);

	bool is_overdue = call->is_overdue;

	for (struct call **link = &overdue; is_overdue; link = &(*link)->next_overdue) {
		if (*link == call) {
			*link = call->next_overdue;
			break;
		}
	}
	call->has_returned = true;
	pthread_cond_signal(&call->returned);
	pthread_mutex_unlock(&lock);
	if (is_overdue) {
		call->discard(call->context);
		call_free(call);
	}
	return NULL;
}

bool remote_is_silent(dev_t device)
{
	bool silent = false;

	pthread_mutex_lock(&lock);
	for (const struct call *call = overdue; call; call = call->next_overdue)
		silent |= call->device == device;
	pthread_mutex_unlock(&lock);
	return silent;
}

bool remote_call(dev_t device, job_function *job, job_function *discard, void *context)
{
	if (remote_is_silent(device)) {
		discard(context);
		return false;
	}

	struct call *call = xnew(struct call);

	*call = (struct call){ device, job, discard, context };
	condition_init(&call->returned);
	pthread_detach(thread_spawn("ttop-remote", run_call, call));
	pthread_mutex_lock(&lock);

	uint64_t deadline = monotonic_ns() + (overdue ? PATIENCE_BESIDE_SILENT : PATIENCE);

	while (!call->has_returned && monotonic_ns() < deadline)
		condition_wait_until(&call->returned, &lock, deadline);

	bool has_returned = call->has_returned;

	if (!has_returned) {
		call->is_overdue = true;
		call->next_overdue = overdue;
		overdue = call;
	}
	pthread_mutex_unlock(&lock);
	if (has_returned)
		call_free(call);
	return has_returned;
}

/* No client answers statfs() from its cache. */
static void ask(void *context)
{
	struct statfs ignored;

	fstatfs(*(int *)context, &ignored);
	file_close(context);
}

static void discard_question(void *context)
{
	remote_close(context);
	free(context);
}

bool remote_answers(dev_t device, int fd)
{
	struct answer *answer = &answers[device % ARRAY_SIZE(answers)];

	if (remote_is_silent(device))
		return false;
	pthread_mutex_lock(&lock);

	bool recently = answer->device == device && monotonic_ns() - answer->time_ns < ANSWER_LIFE;

	pthread_mutex_unlock(&lock);
	if (recently)
		return true;

	int *copy = xnew(int);

	*copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (!remote_call(device, ask, discard_question, copy))
		return false;
	free(copy);
	pthread_mutex_lock(&lock);
	*answer = (struct answer){ device, monotonic_ns() };
	pthread_mutex_unlock(&lock);
	return true;
}

static void *close_descriptor(void *fd)
{
	close((int)(intptr_t)fd);
	return NULL;
}

void remote_close(int *fd)
{
	if (*fd >= 0)
		pthread_detach(
			thread_spawn("ttop-remote", close_descriptor, (void *)(intptr_t)*fd));
	*fd = -1;
}
