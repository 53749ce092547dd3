/*
 * mixed ROUNDS: makes ten successful calls in each round, most with structures, vectors or
 * messages, and prints the nanoseconds of CPU time and of wall time that each took.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define CALLS_IN_ROUND 10

static double now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int make_round(const int ends[2], int poller)
{
	static char text[128];
	static struct iovec parts[] = { { "GET / HTTP/1.1\r\n", 16 }, { "Host: a\r\n\r\n", 11 } };
	static struct iovec into = { text, sizeof(text) };
	struct msghdr sent = { NULL, 0, parts, 2 }, received = { NULL, 0, &into, 1 };
	struct epoll_event ready;
	struct rusage usage;
	struct statx status;

	return writev(ends[0], parts, 2) < 0 || epoll_wait(poller, &ready, 1, 0) != 1 ||
	       read(ends[1], text, sizeof(text)) < 0 || sendmsg(ends[0], &sent, 0) < 0 ||
	       recvmsg(ends[1], &received, 0) < 0 ||
	       statx(AT_FDCWD, "/dev/null", 0, STATX_BASIC_STATS, &status) ||
	       close(open("/dev/null", O_RDONLY)) || getrusage(RUSAGE_SELF, &usage) || !getppid();
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : 1;
	double calls = (double)rounds * CALLS_IN_ROUND, wall, cpu;
	int ends[2], poller = epoll_create1(0);

	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) ||
	    epoll_ctl(poller, EPOLL_CTL_ADD, ends[1], &(struct epoll_event){ EPOLLIN }))
		return 1;
	wall = now_ns(CLOCK_MONOTONIC);
	cpu = now_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (long i = 0; i < rounds; i++)
		if (make_round(ends, poller))
			return 1;
	printf("cpu %.1f wall %.1f\n", (now_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu) / calls,
	       (now_ns(CLOCK_MONOTONIC) - wall) / calls);
	return 0;
}
