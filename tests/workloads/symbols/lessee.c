/*
 * lessee LIBRARY OFFSET: after a line of input, takes a write lease on the library, maps it, and
 * fails to open /absent/leased through its function at OFFSET, which calls its argument. After
 * another line it exits, with 0 if it still has the lease.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int result;

static void called_back(void)
{
	result = open("/absent/leased", O_RDONLY);
}

int main(int argc, char **argv)
{
	int fd = argc == 3 ? open(argv[1], O_RDWR) : -1;

	signal(SIGIO, SIG_IGN);
	puts("ready");
	fflush(stdout);
	getchar();
	if (fcntl(fd, F_SETLEASE, F_WRLCK))
		return 2;

	char *code = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	((void (*)(void (*)(void)))(code + strtol(argv[2], NULL, 16)))(called_back);
	getchar();
	return fcntl(fd, F_GETLEASE) != F_WRLCK;
}
