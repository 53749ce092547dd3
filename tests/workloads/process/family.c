/*
 * Processes with relatives. Each case is described at its function. Those that wait for standard
 * input first print "ready".
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGES 64

static volatile int outcome;

/* Something for each source: a failing call, page faults, and a function to probe. */
__attribute__((noipa)) void serve(const char *path)
{
	size_t size = PAGES * (size_t)getpagesize();

	memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
	       size);
	outcome = open(path, O_RDONLY);
}

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

/* A child and a grandchild, which each serve once when standard input ends. */
static int master(void)
{
	if (fork())
		return wait(NULL) < 0;

	pid_t grandchild = fork();

	prctl(PR_SET_NAME, grandchild ? "worker" : "helper");
	if (!grandchild)
		say_ready();
	getchar();
	serve(grandchild ? "/absent/worker" : "/absent/helper");
	wait(NULL);
	return 0;
}

/*
 * For each line of the FIFO "orders": writes more than a terminal holds, serves, and echoes the
 * line to the FIFO "replies". The first reply is its pid.
 */
static int obey(void)
{
	FILE *orders = fopen("orders", "r"), *replies = fopen("replies", "w");
	char line[64];

	setlinebuf(replies);
	fprintf(replies, "%d\n", getpid());
	while (fgets(line, sizeof(line), orders)) {
		for (int i = 0; i < 4000; i++)
			printf("%60d\n", i);
		if (printf("wrote %s", line) < 0 || fflush(stdout))
			return 1;
		serve("/absent/daemon");
		fputs(line, replies);
	}
	return 0;
}

/* Exits with 3 and leaves a child that obeys, in the terminal's foreground group or detached. */
static int leave(int detaches)
{
	if (fork())
		return 3;
	if (detaches)
		setsid();
	return obey();
}

/* As a shell that starts a server, which runs helpers before it obeys. */
static int wrap(void)
{
	if (fork())
		return wait(NULL) < 0;
	for (int i = 0; i < 200; i++) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
	return obey();
}

static void *exit_from_thread(void *unused)
{
	prctl(PR_SET_NAME, "pool-1");
	say_ready();
	getchar();
	exit(7);
}

/* A named thread calls exit() when standard input ends; the main thread may be gone by then. */
static int thread_exit(int main_leaves)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exit_from_thread, NULL);
	if (main_leaves)
		pthread_exit(NULL);
	return pthread_join(thread, NULL);
}

/* Sets its title as nginx does, over its arguments and environment, and serves. */
static int retitle(char **argv, int argc)
{
	memset(argv[0], 0, argv[argc - 1] + strlen(argv[argc - 1]) - argv[0]);
	strcpy(argv[0], "family: worker process of the pool");
	say_ready();
	getchar();
	serve("/absent/titled");
	return pause();
}

static pthread_barrier_t start;

static void *serve_once(void *unused)
{
	pthread_barrier_wait(&start);
	outcome = open("/absent/thread", O_RDONLY);
	pthread_barrier_wait(&start);
	return NULL;
}

/* Each of @count threads fails once when standard input ends. */
static int threads(int count)
{
	pthread_t thread;

	pthread_barrier_init(&start, NULL, count + 1);
	for (int i = 0; i < count; i++)
		if (pthread_create(&thread, NULL, serve_once, NULL))
			return 1;
	say_ready();
	getchar();
	pthread_barrier_wait(&start);
	pthread_barrier_wait(&start);
	return 0;
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	if (!strcmp(name, "master"))
		return master();
	if (!strcmp(name, "wrap"))
		return wrap();
	if (!strcmp(name, "obey"))
		return obey();
	if (!strcmp(name, "background") || !strcmp(name, "daemon"))
		return leave(!strcmp(name, "daemon"));
	if (!strcmp(name, "thread-exit") || !strcmp(name, "last-thread-exit"))
		return thread_exit(!strcmp(name, "last-thread-exit"));
	if (!strcmp(name, "title"))
		return retitle(argv, argc);
	if (!strcmp(name, "threads") && argc == 3)
		return threads(atoi(argv[2]));
	return 2;
}
