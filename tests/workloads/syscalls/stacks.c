/*
 * stacks PLACE JOB: does a job on one of the stacks that a program can have.
 * PLACE is main, thread, handler, nested or thread-handler; JOB is fail, flood, wait, touch or
 * crash.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FLOOD_CALLS 100
#define SIGNAL_STACK_BYTES (256 * 1024)

static const char *place, *job;
/* Work after each call keeps it from becoming a jump. */
static volatile long calls;

/* Starts at the end of the input. */
static void flood(void)
{
	char byte;

	calls += write(1, "ready\n", 6);
	calls += read(0, &byte, 1);
	for (int i = 0; i < FLOOD_CALLS; i++)
		calls += open("/absent/stacks", O_RDONLY);
}

/* An array of variable size makes a frame that only the frame pointer leads out of. */
static __attribute__((noinline)) void do_job(void)
{
	char line[strlen(job)];
	int protection = strcmp(job, "crash") ? PROT_WRITE : PROT_NONE;

	if (!strcmp(job, "fail"))
		calls += open("/absent/stacks", O_RDONLY);
	else if (!strcmp(job, "flood"))
		flood();
	else if (!strcmp(job, "wait"))
		calls += read(0, line, sizeof(line));
	else
		*(volatile char *)mmap(NULL, 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void inner_handler(int number)
{
	do_job();
	calls++;
}

static void handler(int number)
{
	if (!strcmp(place, "nested"))
		raise(SIGUSR2);
	else
		do_job();
	calls++;
}

static __attribute__((noinline)) void interrupted(void)
{
	stack_t stack = { .ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES };
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &action, NULL);
	action.sa_handler = inner_handler;
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR1);
	calls++;
}

static __attribute__((noinline)) void *start(void *unused)
{
	if (strstr(place, "handler") || !strcmp(place, "nested"))
		interrupted();
	else
		do_job();
	calls++;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	place = argv[1];
	job = argv[2];
	if (!strstr(place, "thread"))
		start(NULL);
	else if (!pthread_create(&thread, NULL, start, NULL))
		pthread_join(thread, NULL);
	return 0;
}
