/* Arguments of many types, and variables that known functions write. "wait" reads a line first. */
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

enum colour {
	RED,
	GREEN,
	BLUE,
	ULTRAVIOLET = -4
};
enum access {
	MAY_READ = 1,
	MAY_WRITE = 2,
	MAY_RUN = 4,
	MAY_LIST = 8
};

struct sample {
	double ratio;
	float weight;
	mode_t mode;
	in_port_t port;
	in_addr_t host;
	const unsigned char *label;
};

volatile long sink;
volatile int counter;
struct {
	volatile long opened, closed;
} totals;

PROBED int paint(enum colour colour, enum access access, int error)
{
	sink += colour + access;
	return error;
}

PROBED void weigh(const struct sample *sample)
{
	sink += sample->mode;
}

PROBED void call_back(void (*callback)(void *), volatile void *data)
{
	sink += callback && data;
}

PROBED void own_callback(void *data)
{
	sink += !data;
}

PROBED void count_up(void)
{
	counter = 1; /* line: count_up */
	sink++;
}

PROBED void *count_in_thread(void *unused)
{
	counter = 2;
	totals.closed = 1;
	return unused;
}

PROBED int peek(void)
{
	return counter;
}

int main(int argc, char **argv)
{
	static const double ratios[] = { 1.5, -0.25, 0, 1e100, -7 };
	pthread_t thread;

	if (argc > 1 && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
		return 1;
	count_up();
	paint(GREEN, MAY_READ | MAY_RUN, 0);
	paint(ULTRAVIOLET, MAY_WRITE | 64, -2);
	paint(9, 0, -13);
	for (size_t i = 0; i < sizeof(ratios) / sizeof(*ratios); i++)
		weigh(&(struct sample){ ratios[i], 0.1F, 0640, htons(8080), htonl(INADDR_LOOPBACK),
					(const unsigned char *)"label" });
	call_back(own_callback, &counter);
	call_back(free, &totals.closed);
	call_back(NULL, NULL);
	totals.opened = 1;
	pthread_create(&thread, NULL, count_in_thread, NULL);
	pthread_join(thread, NULL);
	return peek() != 2;
}
