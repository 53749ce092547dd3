#include "console_keeper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <ttop/process/console.h>
#include <unistd.h>

#define RETRY_MS 100

/* Returns false if no process has the terminal open. */
static bool read_output(struct console_memory *memory)
{
	size_t at = memory->written % sizeof(memory->output);
	ssize_t got = read(KEEPER_MASTER_FD, memory->output + at, sizeof(memory->output) - at);

	if (got <= 0)
		return got < 0 && errno == EAGAIN;
	memory->written += got;
	send(KEEPER_SOCKET_FD, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	return true;
}

static void serve_ttop(struct console_memory *memory)
{
	struct pollfd fds[] = { { KEEPER_SOCKET_FD, POLLRDHUP, 0 },
				{ KEEPER_MASTER_FD, POLLIN, 0 } };

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[0].revents)
		if (!read_output(memory))
			poll(fds, 1, RETRY_MS); /* the command has hung the terminal up */
}

static void outlive_ttop(struct console_memory *memory)
{
	sigset_t terminate;

	/* With itself in the foreground, the keeper's exit signals nobody else. */
	tcsetpgrp(KEEPER_MASTER_FD, getpid());
	/* Ignoring drops a SIGTERM that was meant for ttop, such as pkill's. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&terminate);
	sigaddset(&terminate, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &terminate, NULL);
	while (read_output(memory))
		poll(&(struct pollfd){ KEEPER_MASTER_FD, POLLIN, 0 }, 1, -1);
}

static _Noreturn void keep(void)
{
	struct console_memory *memory = mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE,
					     MAP_SHARED, KEEPER_MEMORY_FD, 0);

	prctl(PR_SET_NAME, CONSOLE_KEEPER_NAME);
	if (memory == MAP_FAILED || chdir("/"))
		_exit(EXIT_FAILURE);
	serve_ttop(memory);
	if (memory->keeps_open)
		outlive_ttop(memory);
	_exit(EXIT_SUCCESS);
}

void console_keeper_exec(void)
{
	/* A fresh program holds none of ttop's memory, nor the files that ttop has mapped. */
	execl("/proc/self/exe", CONSOLE_KEEPER_NAME, NULL);
	keep();
}

void console_keeper_main(int argc, char **argv)
{
	if (argc == 1 && !strcmp(argv[0], CONSOLE_KEEPER_NAME))
		keep();
}
