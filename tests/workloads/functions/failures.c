/*
 * failures DIRECTORY ROUNDS [CALL]: makes each of a list of calls fail, or only CALL, in a tight
 * loop. ROUNDS below 0 never ends. DIRECTORY must be on tmpfs.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NOBODY 65534
#define NO_PID 4194300

static const char *only;
static volatile long sink;

#define FAIL(name, ...) (void)((!only || !strcmp(only, #name)) && (sink = (long)name(__VA_ARGS__)))

static struct sockaddr_in taken = { AF_INET };
static int directory, secret, ends[2], tcp, udp, poller;

static void fail_on_files(void)
{
	char byte;

	FAIL(mount, "tmpfs", ".", "tmpfs", 0, "size=bogus");
	FAIL(umount2, ".", 0);
	if (!only) {
		setfsuid(NOBODY);
		FAIL(openat, directory, "secret", O_RDONLY);
		FAIL(fchmod, secret, 0644);
		setfsuid(0);
	}
	FAIL(rmdir, "full");
	FAIL(mkdir, "full", 0755);
	FAIL(unlink, "full");
	FAIL(rename, "full", "full/inside");
	FAIL(link, "secret", "/dev/shm/elsewhere");
	FAIL(chdir, "secret");
	FAIL(access, "loop", F_OK);
	FAIL(getxattr, "secret", "trusted.absent", NULL, 0);
	FAIL(flock, secret, LOCK_EX | LOCK_NB);
	FAIL(ftruncate, secret, 0);
	FAIL(write, ends[1], "x", 1);
	FAIL(lseek, ends[1], 0, SEEK_SET);
	FAIL(read, directory, &byte, 1);
	FAIL(epoll_ctl, poller, EPOLL_CTL_ADD, secret, &(struct epoll_event){ 0 });
}

static void fail_on_sockets(void)
{
	int tiny = 1;

	FAIL(socket, 1000, SOCK_STREAM, 0);
	FAIL(bind, tcp, (void *)&taken, sizeof(taken));
	FAIL(setsockopt, tcp, IPPROTO_TCP, TCP_MAXSEG, &tiny, sizeof(tiny));
	FAIL(send, tcp, "x", 1, 0);
	FAIL(connect, tcp, (void *)&taken, sizeof(taken));
	FAIL(listen, udp, 1);
}

static void fail_on_processes(void)
{
	int word = 0;

	FAIL(mmap, NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FAIL(mprotect, (void *)0x10000, 4096, PROT_READ);
	FAIL(kill, NO_PID, 0);
	FAIL(wait, NULL);
	FAIL(setrlimit, RLIMIT_CORE, &(struct rlimit){ 2, 1 });
	FAIL(syscall, SYS_futex, &word, FUTEX_WAIT, 1, NULL, NULL, 0);
}

int main(int argc, char **argv)
{
	int holder = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t length = sizeof(taken);

	taken.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (argc < 3 || chdir(argv[1]) || pipe(ends) || bind(holder, (void *)&taken, length) ||
	    getsockname(holder, (void *)&taken, &length))
		return 1;
	only = argv[3];
	signal(SIGPIPE, SIG_IGN);
	close(ends[0]);
	chmod(".", 0755);
	if (!only) {
		mkdir("full", 0755);
		close(creat("full/file", 0600));
		sink = symlink("loop", "loop");
		flock(creat("secret", 0600), LOCK_EX);
		secret = open("secret", O_RDONLY);
	}
	directory = open(".", O_RDONLY);
	tcp = socket(AF_INET, SOCK_STREAM, 0);
	udp = socket(AF_INET, SOCK_DGRAM, 0);
	poller = epoll_create1(0);
	for (long rounds = atol(argv[2]); rounds; rounds--) {
		fail_on_files();
		fail_on_sockets();
		fail_on_processes();
	}
	return 0;
}
