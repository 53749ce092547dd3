#include "spawner.h"
#include "message.h"
#include "serve.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ttop/base/file.h>
#include <unistd.h>

#define SOCKET_FD STDIN_FILENO
#define URGENT_NICENESS (-10)

/* The first entries of the lists are no parsers. */
enum {
	REQUESTS,
	EXITS,
	FIRST_PARSER,
};

struct spawner {
	VECTOR(struct pollfd) sockets; /* -1 for a parser that has been killed */
	struct id_list pids;
};

static void watch(struct spawner *spawner, int fd, short events, pid_t pid)
{
	vector_push(&spawner->sockets, (struct pollfd){ fd, events });
	vector_push(&spawner->pids, pid);
}

static _Noreturn void become_parser(const struct spawner *spawner, int socket, int niceness)
{
	if (dup2(socket, SOCKET_FD) < 0)
		_exit(EXIT_FAILURE);
	close(socket);
	for (size_t i = EXITS; i < spawner->sockets.count; i++)
		file_close(&spawner->sockets.items[i].fd);
	prctl(PR_SET_NAME, PARSER_NAME);
	setpriority(PRIO_PROCESS, 0, niceness);
	serve(SOCKET_FD);
}

/* False once ttop is gone. */
static bool take_request(struct spawner *spawner)
{
	static struct buffer nothing;
	struct message message;
	int socket;

	if (!message_receive(SOCKET_FD, &message, &nothing, &socket))
		return false;

	pid_t pid = socket < 0 ? -1 : fork();

	if (!pid)
		become_parser(spawner, socket, message.number);
	if (pid > 0) {
		watch(spawner, socket, POLLRDHUP, pid);
	} else {
		message_send(socket, (struct message){ MESSAGE_REFUSED, errno }, NULL, -1);
		file_close(&socket);
	}
	return true;
}

static void reap(struct spawner *spawner)
{
	struct signalfd_siginfo unused;
	int status;

	if (read(spawner->sockets.items[EXITS].fd, &unused, sizeof(unused)) < 0)
		return;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		struct message last = { MESSAGE_ENDED, status };
		size_t i = FIRST_PARSER;

		while (spawner->pids.items[i] != pid)
			i++;
		if (spawner->sockets.items[i].fd >= 0)
			send(spawner->sockets.items[i].fd, &last, sizeof(last),
			     MSG_DONTWAIT | MSG_NOSIGNAL);
		file_close(&spawner->sockets.items[i].fd);
		vector_remove(&spawner->sockets, i, 1);
		vector_remove(&spawner->pids, i, 1);
	}
}

static void kill_parser(struct spawner *spawner, size_t index)
{
	kill(spawner->pids.items[index], SIGKILL);
	file_close(&spawner->sockets.items[index].fd);
}

/* Only the socket may stay: nothing of ttop's terminal, output or mounts. */
static void close_inherited(void)
{
	int null = open("/dev/null", O_WRONLY);

	if (null < 0 || dup2(null, STDOUT_FILENO) < 0)
		close(STDOUT_FILENO);
#ifndef SANITIZED
	if (null < 0 || dup2(null, STDERR_FILENO) < 0)
		close(STDERR_FILENO);
#endif
	if (chdir("/") || syscall(SYS_close_range, STDERR_FILENO + 1, ~0u, 0))
		for (int fd = STDERR_FILENO + 1; fd < MIN(getdtablesize(), UINT16_MAX); fd++)
			close(fd);
}

void spawner_run(void)
{
	struct spawner spawner = { 0 };
	sigset_t exits;

	close_inherited();
	prctl(PR_SET_NAME, SPAWNER_NAME);
	/* Events wait for some parsers. Each takes the niceness of the thread that asks. */
	setpriority(PRIO_PROCESS, 0, URGENT_NICENESS);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&exits);
	sigaddset(&exits, SIGCHLD);
	watch(&spawner, SOCKET_FD, POLLIN, 0);
	watch(&spawner, signalfd(-1, &exits, SFD_CLOEXEC), POLLIN, 0);
	while (poll(spawner.sockets.items, spawner.sockets.count, -1) > 0) {
		for (size_t i = FIRST_PARSER; i < spawner.sockets.count; i++)
			if (spawner.sockets.items[i].revents)
				kill_parser(&spawner, i);
		if (spawner.sockets.items[EXITS].revents)
			reap(&spawner);
		if (spawner.sockets.items[REQUESTS].revents && !take_request(&spawner))
			break;
	}
	for (size_t i = FIRST_PARSER; i < spawner.sockets.count; i++)
		kill_parser(&spawner, i);
	while (wait(NULL) > 0)
		;
	_exit(EXIT_SUCCESS);
}
