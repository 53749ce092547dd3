/*
 * reads N [wait]: a process and its child each call vfs_read N times, half through read() and half
 * through pread(). It is static, so nothing else reads. With "wait" it first waits for SIGUSR1;
 * with N below 0 it never ends.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 0;
	int fd = memfd_create("reads", 0), received;
	sigset_t go;
	char byte;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	if (argc > 2) {
		puts("ready");
		fflush(stdout);
		sigwait(&go, &received);
	}

	pid_t child = fork();

	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (long i = 0; i != count; i++)
		if ((i % 2 ? pread(fd, &byte, 1, 0) : read(fd, &byte, 1)) < 0)
			return 1;
	if (child)
		waitpid(child, NULL, 0);
	return 0;
}
