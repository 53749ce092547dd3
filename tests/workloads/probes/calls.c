/*
 * Functions to probe. Each pair of arguments is a job and a count; with none, the pairs come from
 * standard input and each is answered with a line.
 */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

struct request {
	int id;
	const char *name;
	char label[16];
	struct request *next;
	unsigned int urgent : 3, level : 5;
	struct {
		short x, y;
	} point;
	long values[3];
};

long handled;
static jmp_buf way_out;

OPAQUE int handle(struct request *request, int index, const char *tag)
{
	int doubled = index * 2;

	KEEP(doubled);
	handled += request->id; /* line: counted */
	KEEP(doubled);
	KEEP(tag);
	return -index;
}

OPAQUE long many(long a, double real, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h + (long)real;
}

static inline __attribute__((always_inline)) void note(int amount)
{
	KEEP(amount);
	handled += amount; /* line: noted */
	KEEP(amount);
}

OPAQUE void first_caller(int count)
{
	note(count);
}

OPAQUE void second_caller(int count)
{
	KEEP(count);
	note(count);
}

OPAQUE int descend(int depth, int leap)
{
	int below = 0;

	if (leap && !depth)
		longjmp(way_out, 1);
	if (depth)
		below = descend(depth - 1, leap);
	usleep(1000);
	return below + 1;
}

__attribute__((section(".probes"))) volatile unsigned short tick_semaphore;

/* What <sys/sdt.h> would make. */
OPAQUE void mark(int number, long wide)
{
	if (!tick_semaphore)
		return;
	__asm__ volatile("1: nop\n"
			 ".pushsection .note.stapsdt, \"\", \"note\"\n"
			 ".balign 4\n"
			 ".4byte 3f - 2f, 5f - 4f, 3\n"
			 "2: .asciz \"stapsdt\"\n"
			 "3: .balign 4\n"
			 "4: .8byte 1b, 0, tick_semaphore\n"
			 ".asciz \"calls\", \"tick\", \"-4@%0 -8@%1 -4@%2\"\n"
			 "5: .balign 4\n"
			 ".popsection"
			 :
			 : "r"(number), "m"(wide), "n"(-7));
}

static void *sleep_in_read(void *fd)
{
	char byte;

	return read(*(int *)fd, &byte, 1) == 1 ? NULL : fd;
}

static int count_sleepers(void)
{
	FILE *list = popen("cat /proc/$PPID/task/*/stat | grep -c ') S '", "r");
	int count = 0;

	if (!list || fscanf(list, "%d", &count) != 1 || pclose(list) < 0)
		exit(1);
	return count;
}

/* All of them are inside the kernel's read at the same time. */
static void sleep_together(int count)
{
	pthread_t threads[64];
	int ends[2];

	if (count > 64 || pipe(ends))
		exit(1);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, sleep_in_read, &ends[0]);
	while (count_sleepers() < count + 1)
		usleep(10000);
	if (write(ends[1], threads, (size_t)count) != count)
		exit(1);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

OPAQUE void handle_all(int count)
{
	struct request second = { .id = 8, .name = "second" };
	struct request first = { 7, "first", "label", &second, 5, 17, { -3, 4 }, { 10, 20, 30 } };
	char tag[] = "tag", name[] = "first";

	/* A probe cannot read a page that the program has not touched. */
	first.name = name;
	for (int i = 0; i < count; i++)
		KEEP(handle(&first, i, tag));
}

OPAQUE void open_all(int count)
{
	char path[] = "/tmp/ttop-absent";

	for (int i = 0; i < count; i++)
		KEEP(openat(1000 + i, path, O_RDONLY | O_NOFOLLOW));
}

static void copy_all(int count)
{
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;
	static char from[4321], to[sizeof(from)];

	for (int i = 0; i < count; i++)
		copy(to, from, sizeof(from));
}

static void run(const char *job, int count)
{
	if (!strcmp(job, "handle")) {
		handle_all(count);
	} else if (!strcmp(job, "open")) {
		open_all(count);
	} else if (!strcmp(job, "copy")) {
		copy_all(count);
	} else if (!strcmp(job, "many")) {
		KEEP(many(1, 0.5, 2, 3, 4, 5, 6, 7, count));
	} else if (!strcmp(job, "note")) {
		first_caller(count);
		second_caller(count + 1);
	} else if (!strcmp(job, "mark")) {
		mark(count, -count);
	} else if (!strcmp(job, "descend")) {
		KEEP(descend(count, 0));
	} else if (!strcmp(job, "leap")) {
		if (!setjmp(way_out))
			KEEP(descend(count, 1));
	} else if (!strcmp(job, "sleep")) {
		sleep_together(count);
	} else {
		exit(2);
	}
}

int main(int argc, char **argv)
{
	char job[16];
	int count;

	for (int i = 1; i + 1 < argc; i += 2)
		run(argv[i], atoi(argv[i + 1]));
	if (argc > 1)
		return 0;
	do {
		puts("ready");
		fflush(stdout);
	} while (scanf("%15s %d", job, &count) == 2 && (run(job, count), 1));
	return 0;
}
