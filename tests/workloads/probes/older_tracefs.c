/* For LD_PRELOAD: hides dynamic_events, which kernels before 5.0 lack. */
#include <errno.h>
#include <linux/fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

static bool is_hidden(const char *path)
{
	if (!strstr(path, "dynamic_events"))
		return false;
	errno = ENOENT;
	return true;
}

int openat(int directory, const char *path, int flags, mode_t mode)
{
	return is_hidden(path) ? -1 : (int)syscall(SYS_openat, directory, path, flags, mode);
}

int open(const char *path, int flags, mode_t mode)
{
	return openat(AT_FDCWD, path, flags, mode);
}

int faccessat(int directory, const char *path, int mode, int flags)
{
	return is_hidden(path) ? -1 : (int)syscall(SYS_faccessat2, directory, path, mode, flags);
}
