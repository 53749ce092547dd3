/*
 * failures DIRECTORY ROUNDS [CALL]: makes each of a list of calls fail, or only CALL, ten times a
 * second. ROUNDS below 0 never ends. DIRECTORY must be on tmpfs.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY 65534

static const char *only;
static volatile long sink;

#define FAIL(name, ...) (void)((!only || !strcmp(only, #name)) && (sink = (long)name(__VA_ARGS__)))

int main(int argc, char **argv)
{
	struct sockaddr_in taken = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int holder = socket(AF_INET, SOCK_STREAM, 0), tcp = socket(AF_INET, SOCK_STREAM, 0);
	int ends[2], tiny = 1;
	socklen_t length = sizeof(taken);
	char byte;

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
	}
	close(creat("secret", 0600));

	int directory = open(".", O_RDONLY);

	for (long rounds = atol(argv[2]); rounds; rounds--) {
		FAIL(mount, "tmpfs", ".", "tmpfs", 0, "size=bogus");
		setfsuid(NOBODY);
		FAIL(openat, directory, "secret", O_RDONLY);
		setfsuid(0);
		FAIL(bind, tcp, (void *)&taken, length);
		FAIL(setsockopt, tcp, IPPROTO_TCP, TCP_MAXSEG, &tiny, sizeof(tiny));
		FAIL(rmdir, "full");
		FAIL(mkdir, "full", 0755);
		FAIL(write, ends[1], "x", 1);
		FAIL(read, directory, &byte, 1);
		FAIL(mmap, NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		usleep(100000);
	}
	return 0;
}
