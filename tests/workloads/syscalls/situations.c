/* situations NAME...: the awkward cases, by name. "wait" waits for a byte or the end of input. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define THREADS 200

static int ends[2];

static void wait_for_input(void)
{
	char byte;

	if (read(0, &byte, 1) < 0)
		exit(1);
}

static void untouched(void)
{
	int fd = memfd_create("page", 0);

	if (write(fd, "/absent/untouched", 18) > 0)
		open(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0), O_RDONLY);
}

static void lengths(void)
{
	static const size_t sizes[] = { 59, 60, 62, 63, 64, 256, 4095 };
	static char paths[7][4096];

	for (size_t i = 0; i < 7; i++) {
		for (size_t at = 0; at < sizes[i]; at++)
			paths[i][at] = at % 100 ? 'n' : '/';
		open(paths[i], O_RDONLY);
	}
}

static void feed_pipe(int signal)
{
	if (write(ends[1], "x", 1) < 0)
		_exit(1);
}

static void *interrupt_when_blocked(void *main_thread)
{
	char path[64], text[32] = "", wanted[32];

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", getpid());
	snprintf(wanted, sizeof(wanted), "%d %#x ", SYS_read, ends[0]);
	while (strncmp(text, wanted, strlen(wanted))) {
		int fd = open(path, O_RDONLY);

		usleep(1000);
		if (read(fd, text, sizeof(text) - 1) < 0 || close(fd))
			exit(1);
	}
	pthread_kill(*(pthread_t *)main_thread, SIGUSR1);
	return NULL;
}

static void interrupted_read(int flags, size_t size)
{
	struct sigaction action = { .sa_handler = feed_pipe, .sa_flags = flags };
	pthread_t self = pthread_self(), other;
	char bytes[128];

	if (pipe(ends) || sigaction(SIGUSR1, &action, NULL))
		exit(1);
	pthread_create(&other, NULL, interrupt_when_blocked, &self);
	if (!read(ends[0], bytes, size))
		exit(1);
	pthread_join(other, NULL);
}

static void interrupted(void)
{
	interrupted_read(SA_RESTART, 101);
	interrupted_read(0, 102);
}

static void numbers(void)
{
	syscall(9999, 1L, 2L, 3L, 4L, 5L, 6L);
	syscall(-1);
}

/* Each call returns on another CPU than it began on. */
static void migrate(void)
{
	cpu_set_t allowed, one;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int i = 0, cpu = 0; i < 100; i++) {
		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &allowed));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		syscall(SYS_sched_setaffinity, 0, sizeof(one) - i, &one);
	}
}

static void relative(void)
{
	open("no/such", O_RDONLY);
	_exit(0);
}

static void reuse(void)
{
	close(open("/dev/zero", O_RDONLY));
	fchdir(dup2(open("/dev/null", O_RDONLY), 50));
	fchdir(dup2(open("/dev/full", O_RDONLY), 50));
}

/* The filter denies a call that has just succeeded. */
static void denied(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chdir, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 13),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { 4, steps };

	if (chdir("/") || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || !chdir("/tmp"))
		exit(1);
}

static void int80(void)
{
#ifdef __x86_64__
	char *low = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	long number = 33; /* access on i386, dup2 on x86-64 */

	memcpy(low, "/absent/int80", 14);
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(low), "c"(W_OK) : "memory");
#endif
}

/* Prints the port, which is ours and on which nothing listens. */
static void refused(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	struct pollfd client = { socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), POLLOUT };
	int holder = socket(AF_INET, SOCK_STREAM, 0), error;
	socklen_t size = sizeof(address);

	if (bind(holder, &address, size) || getsockname(holder, &address, &size) ||
	    !connect(client.fd, &address, size))
		exit(1);
	dprintf(1, "port %d\n", ntohs(address.sin_port));
	memset(&address, 0, sizeof(address));
	poll(&client, 1, -1);
	size = sizeof(error);
	getsockopt(client.fd, SOL_SOCKET, SO_ERROR, &error, &size);
	getsockopt(client.fd, SOL_SOCKET, SO_ERROR, &error, &size);
}

/* F_GETOWN returns a small process group as if it were an errno. */
static void owner(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	if (setpgid(0, 0) || fcntl(fd, F_SETOWN, -getpgrp()))
		exit(1);
	syscall(SYS_fcntl, fd, F_GETOWN);
}

static void routine(void)
{
	int word = 0;
	char byte;

	if (pipe2(ends, O_NONBLOCK) || read(ends[0], &byte, 1) >= 0 || isatty(ends[0]))
		exit(1);
	syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){ 0, 1 });
}

static __attribute__((noinline)) void large_frame(void)
{
	volatile char array[32768];

	array[0] = 0;
	array[1] = (char)access("/absent/large", F_OK);
	array[2] = array[0];
}

static __attribute__((noinline)) void huge_frame(void)
{
	volatile char array[100000];

	array[0] = 0;
	array[1] = (char)access("/absent/huge", F_OK);
	array[2] = array[0];
}

static void *in_thread(void *barrier)
{
	if (barrier)
		pthread_barrier_wait(barrier);
	return access("/absent/thread", F_OK) ? NULL : barrier;
}

/* Half of the threads are there before the input comes. */
static void threads(void)
{
	pthread_t started[2 * THREADS];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&started[i], NULL, in_thread, &barrier);
	dprintf(1, "ready\n");
	wait_for_input();
	pthread_barrier_wait(&barrier);
	for (int i = THREADS; i < 2 * THREADS; i++)
		pthread_create(&started[i], NULL, in_thread, NULL);
	for (int i = 0; i < 2 * THREADS; i++)
		pthread_join(started[i], NULL);
}

static void *execute(void *unused)
{
	execl("/bin/true", "true", "from a thread", NULL);
	return NULL;
}

static void thread_exec(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, execute, NULL);
	pthread_join(thread, NULL);
}

static void crash(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	*(volatile int *)mmap((void *)0x10000000, 4096, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) = 1;
}

static void slow(void)
{
	poll(NULL, 0, 300);
}

#define CASE(name)          \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "wait", wait_for_input },
		CASE(untouched),
		CASE(lengths),
		CASE(interrupted),
		CASE(numbers),
		CASE(migrate),
		CASE(relative),
		CASE(reuse),
		CASE(denied),
		CASE(int80),
		CASE(refused),
		CASE(owner),
		CASE(routine),
		CASE(large_frame),
		CASE(huge_frame),
		CASE(threads),
		CASE(thread_exec),
		CASE(crash),
		CASE(slow),
	};

	for (int word = 1; word < argc; word++)
		for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
			if (!strcmp(argv[word], cases[i].name))
				cases[i].run();
	return 0;
}
