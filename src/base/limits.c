#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ttop/base/limits.h>
#include <ttop/base/macros.h>
#include <unistd.h>

#define SPARE_FILES 24
#define SPARE_BYTES (256 * MIB)

static bool is_limited(int resource)
{
	struct rlimit limit;

	return !getrlimit(resource, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

const char *limit_behind(int cause)
{
	if (cause == EMFILE)
		return "Raise the limit on open files (ulimit -n).";
	if (cause == ENFILE)
		return "Raise the system's limit on open files (sysctl fs.file-max).";
	if (cause == ENOMEM && is_limited(RLIMIT_AS))
		return "Raise the limit on address space (ulimit -v).";
	if (cause == ENOMEM && is_limited(RLIMIT_DATA))
		return "Raise the limit on data size (ulimit -d).";
	if (cause != EAGAIN)
		return NULL;
	/* The process limit does not apply to root. */
	if (getuid() && is_limited(RLIMIT_NPROC))
		return "Raise the limit on processes (ulimit -u), or the cgroup's pids.max.";
	return "Raise the cgroup's pids.max (TasksMax= in systemd), or kernel.threads-max.";
}

static bool can_map(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return memory != MAP_FAILED && !munmap(memory, bytes);
}

/* pthread_create() gives EAGAIN also if there is no room for the stack. */
const char *limit_behind_thread(void)
{
	pthread_attr_t defaults;
	size_t stack_bytes;

	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(&defaults, &stack_bytes);
	pthread_attr_destroy(&defaults);
	if (can_map(stack_bytes + MIB))
		return limit_behind(EAGAIN);
	return limit_behind(ENOMEM) ?: "Free some memory, or lower the stack size (ulimit -s).";
}

const char *limit_on_memory_reached(void)
{
	return can_map(MIB) ? NULL : limit_behind(ENOMEM);
}

const char *limit_nearly_reached(void)
{
	int fds[SPARE_FILES], count = 0;

	while (count < SPARE_FILES && (fds[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
		count++;

	const char *limit = count < SPARE_FILES ? limit_behind(errno) : NULL;

	while (count)
		close(fds[--count]);
	return limit || can_map(SPARE_BYTES) ? limit : limit_behind(ENOMEM);
}
