/* The program of the manual's examples. It crashes, unless it is given "serve FILE". */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

#define IDLE_MS 80

static volatile long outcome;
static void *volatile block;

static void wait_in_read(long milliseconds)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	uint64_t count;

	timerfd_settime(timer, 0,
			&(struct itimerspec){ .it_value.tv_nsec = milliseconds * 1000000 }, NULL);
	outcome = read(timer, &count, sizeof(count));
	close(timer);
}

OPAQUE int parse(int size)
{
	if (size == 7)
		wait_in_read(20);
	return size;
}

OPAQUE void handle(const unsigned char *request)
{
	outcome = request[3];
}

/* Bound but not listening, so that the connection is refused and reaches nobody. */
static void be_refused(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int closed = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	if (!bind(closed, (struct sockaddr *)&address, size) &&
	    !getsockname(closed, (struct sockaddr *)&address, &size))
		outcome = connect(fd, (struct sockaddr *)&address, size);
	close(fd);
	close(closed);
}

OPAQUE void wait_for_disk(const char *path)
{
	int fd = open(path, O_RDONLY);

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	unsigned char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	if (page != MAP_FAILED) {
		outcome = *page;
		munmap(page, 1);
	}
	close(fd);
}

int main(int argc, char **argv)
{
	for (;;) {
		outcome = open("/etc/absent/app.conf", O_RDONLY);
		outcome = parse(1) + parse(7);
		if (argc < 3)
			break;
		block = malloc(2000000);
		free(block);
		be_refused();
		wait_for_disk(argv[2]);
		wait_in_read(IDLE_MS);
	}
	handle(NULL);
	return outcome > 0;
}
