#include "start.h"
#include "message.h"
#include "spawner.h"
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ttop/base/file.h>
#include <ttop/debuginfo/sandbox.h>
#include <unistd.h>

/* A parser may be stuck in a file system that does not answer. */
#define EXIT_PATIENCE_MS 2000

static struct {
	pthread_mutex_t lock;
	int socket;
	_Atomic pid_t pid, owner;
	atomic_bool is_starting;
} spawner = { PTHREAD_MUTEX_INITIALIZER, -1 };

/* Before main(), so that any program that links this can be its own spawner. */
__attribute__((constructor)) static void divert_spawner(void)
{
	if (!strcmp(program_invocation_name, SPAWNER_NAME))
		spawner_run();
}

static void stop_spawner(void)
{
	struct pollfd end = { spawner.socket, POLLIN };

	if (spawner.socket < 0)
		return;
	shutdown(spawner.socket, SHUT_WR);
	waitpid(spawner.pid, NULL, poll(&end, 1, EXIT_PATIENCE_MS) > 0 ? 0 : WNOHANG);
	file_close(&spawner.socket);
}

__attribute__((destructor)) static void stop_at_exit(void)
{
	if (spawner.owner != getpid())
		return;
	pthread_mutex_lock(&spawner.lock);
	stop_spawner();
	pthread_mutex_unlock(&spawner.lock);
}

/* Returns 0 or an errno. Signals that end a trace must not end parsers: the last names follow. */
static int run_spawner(int socket, pid_t *pid)
{
	char *arguments[] = { (char *)SPAWNER_NAME, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t blocked;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);

	int failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return failure;
}

static int start_spawner(void)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return errno;

	spawner.owner = getpid();
	spawner.is_starting = true;

	int failure = run_spawner(ends[1], &pid);

	close(ends[1]);
	if (failure)
		file_close(&ends[0]);
	else
		spawner.pid = pid;
	spawner.socket = ends[0];
	spawner.is_starting = false;
	return failure;
}

/* Returns 0 or an errno. A spawner that someone has killed is replaced. */
static int request_parser(int socket)
{
	struct message request = { MESSAGE_SPAWN, getpriority(PRIO_PROCESS, 0) };

	if (spawner.socket >= 0 && message_send(spawner.socket, request, NULL, socket))
		return 0;
	if (spawner.socket >= 0 && errno != EPIPE)
		return errno;
	stop_spawner();
	return start_spawner() ?: message_send(spawner.socket, request, NULL, socket) ? 0 : errno;
}

int parser_start(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	pthread_mutex_lock(&spawner.lock);

	int failure = request_parser(ends[1]);

	pthread_mutex_unlock(&spawner.lock);
	close(ends[1]);
	if (failure)
		file_close(&ends[0]);
	errno = failure;
	return ends[0];
}

bool sandbox_owns(pid_t pid, pid_t parent)
{
	/* A new spawner's first events can come before its pid is known. */
	if (spawner.is_starting && parent == spawner.owner) {
		pthread_mutex_lock(&spawner.lock);
		pthread_mutex_unlock(&spawner.lock);
	}

	pid_t own = spawner.pid;

	return own && (pid == own || parent == own);
}
