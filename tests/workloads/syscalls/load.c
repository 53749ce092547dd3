/*
 * load MODE COUNT [PROCESSES]: makes COUNT calls, and prints the nanoseconds that each took and
 * the seconds of CPU time in all.
 *   succeed   a call that succeeds
 *   fail      an open that fails, ten frames deep
 *   sites     the same from 1,000 places, in each of PROCESSES processes
 * With GATE in the environment it prints "ready" and waits for a byte before, and for the end of
 * its input after. With LINGER it sleeps that many seconds before it ends.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ABSENT "/ttop-absent"
#define FRAME(name, next)                               \
	static __attribute__((noinline)) int name(void) \
	{                                               \
		volatile int result = next;             \
		return result;                          \
	}

FRAME(depth_10, open(ABSENT, O_RDONLY))
FRAME(depth_9, depth_10())
FRAME(depth_8, depth_9())
FRAME(depth_7, depth_8())
FRAME(depth_6, depth_7())
FRAME(depth_5, depth_6())
FRAME(depth_4, depth_5())
FRAME(depth_3, depth_4())
FRAME(depth_2, depth_3())
FRAME(depth_1, depth_2())

#define TEN_TIMES(step) step step step step step step step step step step

static __attribute__((noinline)) void thousand_sites(void)
{
	TEN_TIMES(TEN_TIMES(TEN_TIMES(depth_2();)))
	__asm__ volatile("");
}

static void run_sites(long count, long processes)
{
	for (long i = 0; i < processes; i++) {
		if (fork())
			continue;
		for (long done = 0; done < count / processes; done += 1000)
			thousand_sites();
		_exit(0);
	}
	for (long i = 0; i < processes; i++)
		wait(NULL);
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double cpu_s(int whose)
{
	struct rusage usage;

	getrusage(whose, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? atol(argv[2]) : 1;
	double start;
	char byte;

	if (argc < 2 || (getenv("GATE") && (write(1, "ready\n", 6) < 0 || read(0, &byte, 1) < 1)))
		return 2;
	start = now_ns();
	if (!strcmp(argv[1], "succeed"))
		for (long i = 0; i < count; i++)
			syscall(SYS_getppid);
	else if (!strcmp(argv[1], "fail"))
		for (long i = 0; i < count; i++)
			depth_1();
	else
		run_sites(count, argc > 3 ? atol(argv[3]) : 1);
	dprintf(1, "ns %.1f cpu %.4f\n", (now_ns() - start) / (double)count,
		cpu_s(RUSAGE_SELF) + cpu_s(RUSAGE_CHILDREN));
	while (getenv("GATE") && read(0, &byte, 1) > 0)
		;
	if (getenv("LINGER"))
		sleep(atoi(getenv("LINGER")));
	return 0;
}
