/*
 * callers THREADS: thread N, from 1, is named caller-N and calls getppid() N thousand times for
 * each line of input. It prints "ready" at first, and "done" after each line.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_barrier_t turn;

static void *call(void *argument)
{
	long number = (long)argument;
	char name[32];

	snprintf(name, sizeof(name), "caller-%ld", number);
	pthread_setname_np(pthread_self(), name);
	for (;;) {
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
		for (long i = 0; i < 1000 * number; i++)
			syscall(SYS_getppid);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 1;
	pthread_t thread;
	char line[16];

	setlinebuf(stdout);
	pthread_barrier_init(&turn, NULL, count + 1);
	for (long number = 1; number <= count; number++)
		pthread_create(&thread, NULL, call, (void *)number);
	pthread_barrier_wait(&turn);
	for (puts("ready"); fgets(line, sizeof(line), stdin); puts("done")) {
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
	}
	return 0;
}
