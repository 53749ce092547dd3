/* uring CASE: makes io_uring operations fail, and prints each result that is an error. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/time_types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Headers have it from Linux 5.15. */
#define OP_MKDIRAT 37

#define OWN_FRAME __attribute__((noinline))
#define ENTRIES 8

static struct io_uring_params ring;
static struct io_uring_sqe *entries;
static char *queues;
static int ring_fd;

static unsigned int *word(unsigned int offset)
{
	return (unsigned int *)(queues + offset);
}

static void set_up(unsigned int flags)
{
	ring.flags = flags;
	ring_fd = (int)syscall(SYS_io_uring_setup, ENTRIES, &ring);
	if (ring_fd < 0)
		exit(77);
	queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd, IORING_OFF_SQ_RING);
	entries = mmap(NULL, ENTRIES * sizeof(*entries), PROT_READ | PROT_WRITE, MAP_SHARED,
		       ring_fd, IORING_OFF_SQES);
}

/* The entries are used backwards, so that a tracer must follow the queue's array. */
static OWN_FRAME void submit(struct io_uring_sqe entry)
{
	unsigned int tail = *word(ring.sq_off.tail), index = ~tail % ENTRIES;

	entries[index] = entry;
	word(ring.sq_off.array)[tail % ENTRIES] = index;
	__atomic_store_n(word(ring.sq_off.tail), tail + 1, __ATOMIC_RELEASE);
	syscall(SYS_io_uring_enter, ring_fd, 1, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);
}

static OWN_FRAME int collect(void)
{
	const struct io_uring_cqe *results = (void *)word(ring.cq_off.cqes);
	unsigned int head = *word(ring.cq_off.head);

	while (__atomic_load_n(word(ring.cq_off.tail), __ATOMIC_ACQUIRE) == head)
		syscall(SYS_io_uring_enter, ring_fd, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);

	int result = results[head % ring.cq_entries].res;

	__atomic_store_n(word(ring.cq_off.head), head + 1, __ATOMIC_RELEASE);
	if (result < 0)
		fprintf(stderr, "%d\n", result);
	return result;
}

static OWN_FRAME int run(struct io_uring_sqe entry)
{
	submit(entry);
	return collect();
}

/* The open waits behind a read, until its path has been overwritten and this has returned. */
static OWN_FRAME void open_later(const int pipe_fds[2])
{
	static char path[] = "missing/segment", byte;

	submit((struct io_uring_sqe){ IORING_OP_READ, .fd = pipe_fds[0], .addr = (long)&byte,
				      .len = 1 });
	submit((struct io_uring_sqe){ IORING_OP_OPENAT, IOSQE_IO_DRAIN | IOSQE_ASYNC,
				      .fd = AT_FDCWD, .addr = (long)path });
	memset(path, 'x', sizeof(path) - 1);
}

static OWN_FRAME int write_to_fixed_file(void)
{
	int full = open("/dev/full", O_WRONLY);

	syscall(SYS_io_uring_register, ring_fd, IORING_REGISTER_FILES, &full, 1);
	close(full);
	return !run((struct io_uring_sqe){ IORING_OP_WRITE, IOSQE_FIXED_FILE, .addr = (long)"data",
					   .len = 4 });
}

static void fail_in_many_ways(void)
{
	struct sockaddr_in peer = { AF_INET, htons(7011), { htonl(INADDR_LOOPBACK) } };
	struct __kernel_timespec instant = { 0, 1 };
	int pipe_fds[2];

	if (pipe(pipe_fds))
		exit(1);
	open_later(pipe_fds);
	if (write(pipe_fds[1], "", 1) != 1)
		exit(1);
	collect();
	collect();
	write_to_fixed_file();
	run((struct io_uring_sqe){ IORING_OP_CONNECT, .fd = socket(AF_INET, SOCK_STREAM, 0),
				   .addr = (long)&peer, .off = sizeof(peer) });
	run((struct io_uring_sqe){ IORING_OP_RENAMEAT, .fd = AT_FDCWD, .addr = (long)"part",
				   .len = AT_FDCWD, .addr2 = (long)"other/whole" });
	run((struct io_uring_sqe){ IORING_OP_UNLINKAT, .fd = AT_FDCWD, .addr = (long)"part",
				   .unlink_flags = 1 });
	run((struct io_uring_sqe){ IORING_OP_TIMEOUT, .addr = (long)&instant, .len = 1 });
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	set_up(strcmp(name, "polled") ? 0 : IORING_SETUP_SQPOLL);
	if (!strcmp(name, "many")) {
		fail_in_many_ways();
	} else if (!strcmp(name, "polled")) {
		run((struct io_uring_sqe){ OP_MKDIRAT, .fd = AT_FDCWD,
					   .addr = (long)"missing/new" });
	} else {
		for (long left = strtol(name, NULL, 10); left > 0; left--)
			run((struct io_uring_sqe){ IORING_OP_NOP });
		write_to_fixed_file();
	}
	return 0;
}
