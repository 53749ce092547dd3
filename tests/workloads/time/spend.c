/*
 * Spends time in known ways. Each argument is a scene, NAME or NAME=NUMBER. What it measures
 * itself, it prints as lines of a name and a number.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define US 1000L
#define MS 1000000L
/* Keeps a function's frame in the callchain. */
#define FRAME __attribute__((noinline, noclone, optimize("no-optimize-sibling-calls"))) static

static long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static long now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static void check(int works, const char *what)
{
	if (works)
		return;
	perror(what);
	exit(1);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* Returns how long it took. */
static long nap(long ns)
{
	long start = now_ns();

	nanosleep(&(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
	return now_ns() - start;
}

FRAME long first_nap(long ns)
{
	return nap(ns);
}

/* Its frame has the same size, so only a return address tells the two stacks apart. */
FRAME long second_nap(long ns)
{
	return nap(3 * ns);
}

static void naps(long ms)
{
	printf("first_nap %ld\n", first_nap(ms * MS));
	printf("second_nap %ld\n", second_nap(ms * MS));
}

static void short_naps(long count)
{
	long first = 0, second = 0;
	struct rusage usage;

	prctl(PR_SET_TIMERSLACK, 1);
	while (count--) {
		first += first_nap(100 * US);
		second += second_nap(100 * US);
	}
	getrusage(RUSAGE_THREAD, &usage);
	printf("first_nap %ld\nsecond_nap %ld\nsleeps %ld\npreemptions %ld\n", first, second,
	       usage.ru_nvcsw, usage.ru_nivcsw);
}

static inline __attribute__((always_inline)) void count_to(long end)
{
	for (long i = 0; i < end; i++)
		asm volatile("" : "+r"(i));
}

FRAME void light_work(void)
{
	count_to(70001);
}

FRAME void heavy_work(void)
{
	count_to(3 * 70001);
}

FRAME void work(long cpu_ms)
{
	long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ms * MS;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
		light_work();
		heavy_work();
	}
}

static int pings[2], pongs[2];

FRAME void ping(long rounds)
{
	char byte = 0;

	while (rounds--)
		check(write(pings[1], &byte, 1) == 1 && read(pongs[0], &byte, 1) == 1, "ping");
}

FRAME void pong(long rounds)
{
	char byte;

	while (rounds--)
		check(read(pings[0], &byte, 1) == 1 && write(pongs[1], &byte, 1) == 1, "pong");
}

FRAME void doze(long count)
{
	while (count--)
		nap(200 * US);
}

struct worker {
	const char *name;
	void (*run)(long amount);
	long amount, created_ns, lived_ns;
	pthread_t thread;
	pid_t tid;
};

static void *run_worker(void *context)
{
	struct worker *worker = context;
	long start = now_ns();

	prctl(PR_SET_NAME, worker->name);
	worker->tid = gettid();
	worker->run(worker->amount);
	worker->lived_ns = now_ns() - start;
	return NULL;
}

static void start(struct worker *worker)
{
	worker->created_ns = now_ns();
	check(!pthread_create(&worker->thread, NULL, run_worker, worker), "pthread_create");
}

static void join(struct worker *worker)
{
	pthread_join(worker->thread, NULL);
	printf("%s_tid %d\n%s_created %ld\n%s_lived %ld\n", worker->name, worker->tid, worker->name,
	       worker->created_ns, worker->name, worker->lived_ns);
}

static void ping_pong(long rounds)
{
	struct worker partner = { "pong", pong, rounds };
	long began;

	stay_on_this_cpu();
	check(!pipe(pings) && !pipe(pongs), "pipe");
	start(&partner);
	began = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	ping(rounds);
	printf("switch_ns %ld\n", (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - began) / (2 * rounds));
	join(&partner);
}

/* Threads that spend their time in different ways, one after the other. */
static void mixture(long ms)
{
	struct worker workers[] = { { "work", work, ms }, { "doze", doze, 4 * ms } };

	for (size_t i = 0; i < sizeof(workers) / sizeof(*workers); i++) {
		start(&workers[i]);
		join(&workers[i]);
	}
	ping_pong(100 * ms);
}

static void nap_often(long count)
{
	while (count--)
		nap(2 * MS);
}

/* Together they end some 50,000 waits a second, none of which is short. */
static void crowd(long ms)
{
	static struct worker workers[100];

	for (size_t i = 0; i < sizeof(workers) / sizeof(*workers); i++) {
		workers[i] = (struct worker){ "crowd", nap_often, ms / 2 };
		start(&workers[i]);
	}
	for (size_t i = 0; i < sizeof(workers) / sizeof(*workers); i++)
		join(&workers[i]);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Returns when the main thread has been blocked for a few milliseconds. */
static void await_blocked_main_thread(void)
{
	char path[64], state = 'R';

	snprintf(path, sizeof(path), "/proc/%d/stat", getpid());
	while (state != 'S') {
		FILE *file = fopen(path, "r");

		check(file && fscanf(file, "%*d %*s %c", &state) == 1, path);
		fclose(file);
		nap(5 * MS);
	}
}

static void write_later(long fd)
{
	await_blocked_main_thread();
	check(write((int)fd, "x", 1) == 1, "write");
}

static _Atomic int is_locked;

static void hold_lock(long unused)
{
	pthread_mutex_lock(&lock);
	is_locked = 1;
	await_blocked_main_thread();
	pthread_mutex_unlock(&lock);
}

FRAME void by_read(int fd)
{
}

FRAME void by_poll(int fd)
{
	poll((struct pollfd[]){ { -1 }, { fd, POLLIN } }, 2, -1);
}

FRAME void by_select(int fd)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fd, &set);
	select(fd + 1, &set, NULL, NULL, NULL);
}

FRAME void by_epoll(int fd)
{
	struct epoll_event event = { EPOLLIN };
	int epoll = epoll_create1(0);

	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
	epoll_wait(epoll, &event, 1, -1);
	close(epoll);
}

FRAME void receive(void (*await)(int fd), int from, int to)
{
	struct worker writer = { "writer", write_later, to };
	char byte;

	start(&writer);
	await(from);
	check(read(from, &byte, 1) == 1, "read");
	pthread_join(writer.thread, NULL);
}

FRAME void over_pipe(void)
{
	int ends[2];

	check(!pipe(ends), "pipe");
	receive(by_read, ends[0], ends[1]);
	close(ends[0]);
	close(ends[1]);
}

FRAME void over_tcp(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	int server;

	check(!bind(listener, &address, size) && !listen(listener, 1) &&
		      !getsockname(listener, &address, &size) && !connect(client, &address, size),
	      "connect");
	server = accept(listener, NULL, NULL);
	/* Beyond the first word of select()'s set. */
	client = dup2(client, 70);
	printf("port %d\n", ntohs(address.sin_port));
	receive(by_read, client, server);
	receive(by_poll, client, server);
	receive(by_select, client, server);
	receive(by_epoll, client, server);
}

FRAME void over_mutex(void)
{
	struct worker holder = { "holder", hold_lock };

	start(&holder);
	while (!is_locked)
		sched_yield();
	pthread_mutex_lock(&lock);
	printf("lock %lu\n", (uintptr_t)&lock);
	pthread_join(holder.thread, NULL);
}

static void exchanges(long unused)
{
	over_pipe();
	over_tcp();
	over_mutex();
}

static _Atomic int is_done;

static void call_the_kernel(long unused)
{
	static char block[1 << 16];
	int zeros = open("/dev/zero", O_RDONLY);

	while (!is_done)
		check(read(zeros, block, sizeof(block)) > 0, "read");
}

/* The timers interrupt a thread that is in the kernel, and has nothing to do with them. */
static void naps_beside_bystander(long count)
{
	struct worker bystander = { "bystander", call_the_kernel };

	stay_on_this_cpu();
	start(&bystander);
	while (count--)
		first_nap(2 * MS);
	is_done = 1;
	join(&bystander);
}

FRAME void await_child(long ms)
{
	if (!vfork()) {
		nap(ms * MS);
		_exit(0);
	}
	wait(NULL);
}

FRAME void await_line(long unused)
{
	char byte;

	puts("ready");
	check(read(STDIN_FILENO, &byte, 1) >= 0, "read");
}

FRAME void await_work(long unused)
{
	static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&lock);
	pthread_cond_wait(&has_work, &lock);
}

static void idle_pool(long unused)
{
	static struct worker workers[] = { { "idler", await_work }, { "idler", await_work } };

	start(&workers[0]);
	start(&workers[1]);
	await_line(0);
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(long amount);
	} scenes[] = { { "naps", naps },
		       { "short_naps", short_naps },
		       { "work", work },
		       { "ping_pong", ping_pong },
		       { "mixture", mixture },
		       { "crowd", crowd },
		       { "pool", idle_pool },
		       { "exchanges", exchanges },
		       { "bystander", naps_beside_bystander },
		       { "vfork", await_child },
		       { "line", await_line } };

	setlinebuf(stdout);
	while (*++words) {
		const char *name = strsep(words, "=");
		size_t i = 0;

		while (strcmp(scenes[i].name, name))
			check(++i < sizeof(scenes) / sizeof(*scenes), name);
		scenes[i].run(*words ? atol(*words) : 0);
	}
	return 0;
}
