/* Between two signals: lazy binding, a callback, the vDSO and a signal handler. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void ignore(int number)
{
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
	int numbers[] = { 3, argc, 2 };
	struct timespec now;

	signal(SIGUSR2, ignore);
	raise(SIGUSR2);
	qsort(numbers, 3, sizeof(*numbers), compare);
	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%d %ld\n", numbers[0], now.tv_nsec);
	raise(SIGUSR2);
	return 0;
}
