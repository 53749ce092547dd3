/*
 * burn MS: two threads and a child process each use that much CPU time, touch fresh pages and call
 * getppid(), all from known callchains. It is built with frame pointers.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static
#define PAGES 20
#define PAGE_SIZE 4096

static volatile long sink;
static long milliseconds;

FRAME void spin(void)
{
	for (int i = 0; i < 100000; i++)
		sink += i;
}

FRAME void touch(void)
{
	volatile char *pages = mmap(NULL, PAGES * PAGE_SIZE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < PAGES; i++)
		pages[i * PAGE_SIZE] = 1;
}

FRAME void *work(void *name)
{
	struct timespec used;

	prctl(PR_SET_NAME, name);
	touch();
	do {
		spin();
		sink += getppid();
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	milliseconds = argc > 1 ? atol(argv[1]) : 0;
	if (!fork())
		_exit(work("child") != NULL);
	pthread_create(&thread, NULL, work, "helper");
	work("burn");
	pthread_join(thread, NULL);
	return wait(NULL) < 0;
}
