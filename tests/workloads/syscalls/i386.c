/* Built as a 32-bit program on x86-64. It waits for the end of its input. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

int main(void)
{
	static struct iovec text = { "narrow", 6 };
	static long time[2] = { 0, 1234 };
	char byte;

	if (!access("/absent/i386", W_OK))
		return 1;
	syscall(SYS_nanosleep, time, NULL);
	if (mmap(NULL, 12288, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ||
	    writev(-1, &text, 1) >= 0)
		return 1;
	return (int)read(0, &byte, 1);
}
