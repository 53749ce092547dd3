/* Built as a 32-bit program on x86-64. It waits for the end of its input. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef __i386__
static void pass_structures(void)
{
	static struct iovec parts[] = { { "a", 1 }, { "bc", 2 } };
	static struct {
		struct cmsghdr head;
		int fd;
	} rights = { { CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS }, 7 };
	static struct msghdr message = { NULL, 0, parts, 2, &rights, sizeof(rights) };
	static long arguments[] = { -1, (long)&message, MSG_DONTWAIT };
	static struct flock64 lock = { F_WRLCK, SEEK_SET, 1LL << 32, 2 };
	/* The upper half of the nanoseconds is padding. */
	static long wide_time[] = { 0, 0, 77, -1 }, status[2][32];
	const int send_message = 16;

	syscall(SYS_stat, "/dev/null", status[0]);
	syscall(SYS_stat64, "/dev/null", status[1]);
	syscall(SYS_clock_nanosleep_time64, 1, 0, wide_time, NULL);
	syscall(SYS_fcntl64, -1, F_SETLK64, &lock);
	syscall(SYS_fchown, -1, 65535, 0);
	syscall(SYS_fchown32, -1, 65535, 0);
	syscall(SYS_socketcall, send_message, arguments);
}
#else
static void pass_structures(void)
{
}
#endif

int main(void)
{
	static struct iovec text = { "narrow", 6 };
	static long time[2] = { 0, 1234 };
	char byte;

	if (!access("/absent/i386", W_OK))
		return 1;
	pass_structures();
	syscall(SYS_nanosleep, time, NULL);
	if (mmap(NULL, 12288, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ||
	    writev(-1, &text, 1) >= 0)
		return 1;
	return (int)read(0, &byte, 1);
}
