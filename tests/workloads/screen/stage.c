/*
 * Fails as it is told: by its arguments, and after "-" by lines of standard input.
 *
 *   open PATH | create PATH | mkdir PATH | unlink PATH | exec PATH | chdir PATH | name COMM
 *   repeat N       opens /absent/repeated N times
 *   distinct N     opens /absent/0 and so on
 *   flood RATE     opens distinct paths at RATE a second from a new thread, for good
 *   routine N      reads an empty non-blocking pipe N times
 *   thread PATH | child PATH    opens PATH from a new thread or process
 *   handover -     ends the main thread; another takes the orders
 *   say TEXT | exit STATUS
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED_FRAME __attribute__((noinline))
#define FLOOD_BATCHES_PER_S 100

static volatile int outcome;

static NAMED_FRAME void load_config(const char *path, int flags)
{
	outcome = open(path, flags, 0644); /* the call site */
	if (outcome >= 0)
		close(outcome);
}

static NAMED_FRAME void open_numbered(long first, long count)
{
	char path[64];

	for (long i = first; i < first + count; i++) {
		snprintf(path, sizeof(path), "/absent/%ld", i);
		outcome = open(path, O_RDONLY);
	}
}

static void *flood(void *rate)
{
	const long batch = *(long *)rate / FLOOD_BATCHES_PER_S, second = 1000000000;
	struct timespec next;

	clock_gettime(CLOCK_MONOTONIC, &next);
	for (long done = 0;; done += batch) {
		open_numbered(done % 10000, batch);
		next.tv_nsec += second / FLOOD_BATCHES_PER_S;
		next.tv_sec += next.tv_nsec / second;
		next.tv_nsec %= second;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	return NULL;
}

static void *open_in_thread(void *path)
{
	load_config(path, O_RDONLY);
	return NULL;
}

static void read_empty_pipe(long count)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_NONBLOCK))
		exit(EXIT_FAILURE);
	while (count--)
		outcome = (int)read(ends[0], &byte, 1);
}

int main(int argc, char **argv);

static void *follow_orders(void *unused)
{
	exit(main(2, (char *[]){ "stage", "-" }));
}

static void act_elsewhere(const char *verb, char *argument)
{
	static long rate;
	pthread_t thread;

	if (!strcmp(verb, "flood")) {
		rate = strtol(argument, NULL, 10);
		pthread_create(&thread, NULL, flood, &rate);
	} else if (!strcmp(verb, "thread")) {
		pthread_create(&thread, NULL, open_in_thread, argument);
		pthread_join(thread, NULL);
	} else if (!strcmp(verb, "handover")) {
		pthread_create(&thread, NULL, follow_orders, NULL);
		pthread_exit(NULL);
	} else if (strcmp(verb, "child")) {
		abort();
	} else if (fork()) {
		wait(NULL);
	} else {
		load_config(argument, O_RDONLY);
		_exit(EXIT_SUCCESS);
	}
}

static NAMED_FRAME void act(const char *verb, char *argument)
{
	long number = strtol(argument, NULL, 10);

	if (!strcmp(verb, "open"))
		load_config(argument, O_RDONLY);
	else if (!strcmp(verb, "create"))
		load_config(argument, O_WRONLY | O_CREAT);
	else if (!strcmp(verb, "mkdir"))
		outcome = mkdir(argument, 0755);
	else if (!strcmp(verb, "unlink"))
		outcome = unlink(argument);
	else if (!strcmp(verb, "exec"))
		outcome = execl(argument, argument, NULL);
	else if (!strcmp(verb, "chdir"))
		outcome = chdir(argument);
	else if (!strcmp(verb, "name"))
		prctl(PR_SET_NAME, argument);
	else if (!strcmp(verb, "repeat"))
		while (number--)
			load_config("/absent/repeated", O_RDONLY);
	else if (!strcmp(verb, "distinct"))
		open_numbered(0, number);
	else if (!strcmp(verb, "routine"))
		read_empty_pipe(number);
	else if (!strcmp(verb, "say"))
		outcome = (int)writev(
			STDOUT_FILENO,
			(struct iovec[]){ { argument, strlen(argument) }, { "\n", 1 } }, 2);
	else if (!strcmp(verb, "exit"))
		exit((int)number);
	else
		act_elsewhere(verb, argument);
	outcome = 0;
}

int main(int argc, char **argv)
{
	static char line[8192];
	int next = 1;

	for (; next + 1 < argc; next += 2)
		act(argv[next], argv[next + 1]);
	while (next < argc && fgets(line, sizeof(line), stdin)) {
		char *argument = line + strcspn(line, " ");

		line[strcspn(line, "\n")] = '\0';
		*argument++ = '\0';
		act(line, argument);
	}
	return EXIT_SUCCESS;
}
