/* Fails to open /absent/chain at the end of a known callchain. The arguments say by which way. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef INNER
#define INNER inner
#endif

/* Work after each call keeps it from becoming a jump. */
static volatile int depth;

static __attribute__((noinline)) void INNER(void)
{
	depth += open("/absent/chain", O_RDONLY); /* LINE inner */
}

static inline __attribute__((always_inline)) void middle(void)
{
	INNER(); /* LINE middle */
	depth++;
}

static __attribute__((noinline)) void outer(void)
{
	middle(); /* LINE outer */
	depth++;
}

static __attribute__((noinline)) void with_array(size_t size)
{
	volatile char *array = __builtin_alloca(size);

	for (size_t i = 0; i < size; i++)
		array[i] = 1;
	outer();
	depth += array[0];
}

static __attribute__((noinline)) void recurse(long levels)
{
	if (levels > 1)
		recurse(levels - 1);
	else
		outer();
	depth++;
}

static void handler(int number)
{
	outer();
	depth++;
}

static __attribute__((noinline)) void interrupted(int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	raise(SIGUSR1);
	depth++;
}

static void last_handler(int number)
{
	outer();
	_exit(0);
}

/* It has no frame. On arm64, only the link register leads to its caller. */
static __attribute__((noinline)) void leaf(volatile int *place)
{
	*place = 1;
}

static __attribute__((noinline)) void fault_in_leaf(void)
{
	static volatile int *volatile nowhere;

	signal(SIGSEGV, last_handler);
	leaf(nowhere);
	depth++;
}

/* The vDSO leaves a clock that it does not know to the kernel. */
static __attribute__((noinline)) void ask_time(void)
{
	struct timespec now;

	depth += clock_gettime(9999, &now);
}

static void *in_thread(void *unused)
{
	outer();
	depth++;
	return NULL;
}

static void wait_for_line(void)
{
	puts("ready");
	fflush(stdout);
	depth += getchar();
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "wait"))
			wait_for_line();
		else if (!strcmp(argv[i], "open"))
			outer();
		else if (!strcmp(argv[i], "array"))
			with_array(strtol(argv[++i], NULL, 10));
		else if (!strcmp(argv[i], "recurse"))
			recurse(strtol(argv[++i], NULL, 10));
		else if (!strcmp(argv[i], "signal"))
			interrupted(0);
		else if (!strcmp(argv[i], "siginfo"))
			interrupted(SA_SIGINFO);
		else if (!strcmp(argv[i], "leaf"))
			fault_in_leaf();
		else if (!strcmp(argv[i], "vdso"))
			ask_time();
		else if (!strcmp(argv[i], "thread") &&
			 !pthread_create(&thread, NULL, in_thread, NULL))
			pthread_join(thread, NULL);
	}
	return 0;
}
