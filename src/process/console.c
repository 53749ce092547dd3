#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ttop/base/file.h>
#include <ttop/base/vector.h>
#include <ttop/process/console.h>
#include <unistd.h>

#include "console_keeper.h"

#define KEEPER_EXIT_MS 1000

struct terminal {
	int master_fd, socket_fd;
	int slave_fd; /* held so that the master reports no hang-up while ttop is there */
	struct console_memory *memory;
};

struct console {
	int wake_fd; /* an epoll set of the current socket */
	_Atomic pid_t keeper;
	struct id_list old_keepers; /* not reaped yet */
	pthread_mutex_t lock;	    /* held to replace @terminal, and by the screen to use it */
	struct terminal terminal;
};

static const struct terminal no_terminal = { -1, -1, -1 };

struct console *console_alloc(void)
{
	struct console *console = xnew(struct console);

	console->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	console->terminal = no_terminal;
	pthread_mutex_init(&console->lock, NULL);
	return console;
}

static void free_terminal(struct terminal *terminal)
{
	file_close(&terminal->master_fd);
	file_close(&terminal->slave_fd);
	file_close(&terminal->socket_fd);
	if (terminal->memory)
		munmap(terminal->memory, sizeof(*terminal->memory));
}

void console_free(struct console *console)
{
	if (!console)
		return;
	console_close(console);
	free_terminal(&console->terminal);
	file_close(&console->wake_fd);
	vector_free(&console->old_keepers);
	free(console);
}

/* The keeper's descriptors go into @keeper_fds; the master's is borrowed. */
static int open_terminal(struct terminal *terminal, int keeper_fds[KEEPER_FDS])
{
	int memory_fd = keeper_fds[KEEPER_MEMORY_FD] = memfd_create("terminal", MFD_CLOEXEC);
	struct winsize size = { .ws_row = 24, .ws_col = 80 };
	int sockets[2];

	if (memory_fd < 0 || ftruncate(memory_fd, sizeof(*terminal->memory)) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return -1;
	terminal->socket_fd = sockets[0];
	keeper_fds[KEEPER_SOCKET_FD] = sockets[1];
	terminal->master_fd = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	keeper_fds[KEEPER_MASTER_FD] = terminal->master_fd;
	if (terminal->master_fd < 0 || unlockpt(terminal->master_fd))
		return -1;
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	ioctl(terminal->master_fd, TIOCSWINSZ, &size);
	terminal->slave_fd = ioctl(terminal->master_fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);

	void *memory = mmap(NULL, sizeof(*terminal->memory), PROT_READ | PROT_WRITE, MAP_SHARED,
			    memory_fd, 0);

	terminal->memory = memory == MAP_FAILED ? NULL : memory;
	return terminal->memory && terminal->slave_fd >= 0 ? 0 : -1;
}

/* Becomes the keeper, which sends ttop the command's pid or -errno. Returns in the command. */
static void start_session(const struct terminal *terminal, const int keeper_fds[KEEPER_FDS])
{
	sigset_t all;
	pid_t command = -1;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	/* With CLONE_PARENT the command is in the keeper's session, yet ttop waits for it. */
	if (setsid() >= 0 && !ioctl(terminal->slave_fd, TIOCSCTTY, 0))
		command = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
	if (!command) {
		setpgid(0, 0);
		tcsetpgrp(terminal->slave_fd, getpid());
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
			dup2(terminal->slave_fd, fd);
		return;
	}
	command = command < 0 ? -errno : command;
	file_write_all(keeper_fds[KEEPER_SOCKET_FD], &command, sizeof(command));
	for (int fd = 0; fd < KEEPER_FDS; fd++)
		dup2(keeper_fds[fd], fd);
	syscall(SYS_close_range, KEEPER_FDS, ~0u, 0);
	console_keeper_exec();
}

static void use_terminal(struct console *console, const struct terminal *terminal)
{
	struct console_memory *earlier = console->terminal.memory;

	pthread_mutex_lock(&console->lock);
	if (earlier) {
		memcpy(terminal->memory->output, earlier->output, sizeof(earlier->output));
		terminal->memory->written = earlier->written;
	}
	free_terminal(&console->terminal);
	console->terminal = *terminal;
	pthread_mutex_unlock(&console->lock);
	epoll_ctl(console->wake_fd, EPOLL_CTL_ADD, terminal->socket_fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

pid_t console_fork(struct console *console)
{
	struct terminal terminal = no_terminal;
	int keeper_fds[KEEPER_FDS] = { -1, -1, -1 };
	pid_t keeper = -1, command;

	console_close(console);
	if (!open_terminal(&terminal, keeper_fds)) {
		use_terminal(console, &terminal);
		keeper = fork();
	} else {
		free_terminal(&terminal);
	}
	if (!keeper) {
		start_session(&terminal, keeper_fds);
		return 0;
	}
	command = keeper < 0 ? -errno : -ESRCH;
	file_close(&keeper_fds[KEEPER_MEMORY_FD]);
	file_close(&keeper_fds[KEEPER_SOCKET_FD]);
	if (keeper > 0)
		recv(terminal.socket_fd, &command, sizeof(command), MSG_WAITALL);
	/* From here on console_read() may empty the socket. */
	console->keeper = MAX(keeper, 0);
	errno = command < 0 ? -command : 0;
	return MAX(command, -1);
}

pid_t console_keeper(const struct console *console)
{
	return console->keeper;
}

void console_keep_open(struct console *console)
{
	console->terminal.memory->keeps_open = true;
}

pid_t console_close(struct console *console)
{
	struct terminal *terminal = &console->terminal;
	pid_t keeper = atomic_exchange(&console->keeper, 0);

	if (!keeper)
		return 0;
	file_close(&terminal->slave_fd);
	shutdown(terminal->socket_fd, SHUT_WR);

	/* The master reports a hang-up when no process has the terminal open. */
	bool stays = terminal->memory->keeps_open &&
		     !poll(&(struct pollfd){ .fd = terminal->master_fd }, 1, 0);
	struct pollfd exit = { stays ? -1 : (int)syscall(SYS_pidfd_open, keeper, 0), POLLIN, 0 };

	poll(&exit, 1, stays ? 0 : KEEPER_EXIT_MS);
	file_close(&exit.fd);
	vector_push(&console->old_keepers, keeper);
	for (size_t i = console->old_keepers.count; i-- > 0;)
		if (waitpid(console->old_keepers.items[i], NULL, WNOHANG))
			vector_remove(&console->old_keepers, i, 1);
	return stays ? keeper : 0;
}

int console_wake_fd(const struct console *console)
{
	return console->wake_fd;
}

void console_resize(struct console *console, int columns, int rows)
{
	pthread_mutex_lock(&console->lock);
	ioctl(console->terminal.master_fd, TIOCSWINSZ,
	      &(struct winsize){ .ws_row = (uint16_t)rows, .ws_col = (uint16_t)columns });
	pthread_mutex_unlock(&console->lock);
}

void console_type(struct console *console, const void *bytes, size_t length)
{
	pthread_mutex_lock(&console->lock);
	for (ssize_t written;
	     length && (written = write(console->terminal.master_fd, bytes, length)) > 0;) {
		bytes = (const char *)bytes + written;
		length -= written;
	}
	pthread_mutex_unlock(&console->lock);
}

void console_read(struct console *console, uint64_t *position, struct buffer *out)
{
	char wakes[KIB];

	pthread_mutex_lock(&console->lock);
	epoll_wait(console->wake_fd, &(struct epoll_event){ 0 }, 1, 0);
	if (console->keeper)
		recv(console->terminal.socket_fd, wakes, sizeof(wakes), MSG_DONTWAIT);

	const struct console_memory *memory = console->terminal.memory;
	uint64_t written = memory ? memory->written : *position;

	if (written - *position > CONSOLE_KEPT_BYTES)
		*position = written - CONSOLE_KEPT_BYTES;
	while (*position < written) {
		size_t at = *position % sizeof(memory->output);
		size_t length = MIN(sizeof(memory->output) - at, written - *position);

		buffer_add(out, memory->output + at, length);
		*position += length;
	}
	pthread_mutex_unlock(&console->lock);
}
