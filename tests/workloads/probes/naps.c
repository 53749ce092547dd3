/*
 * naps COUNT: sleeps that often. Then, as often, a child is woken to answer through a pipe, the
 * last time after 30 ms.
 */
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static __attribute__((noinline)) int nap(void)
{
	return usleep(3000) != 0;
}

static __attribute__((noinline)) int ask(int to, int from, char delay_ms)
{
	return write(to, &delay_ms, 1) != 1 || read(from, &delay_ms, 1) != 1;
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? atoi(argv[1]) : 0, questions[2], answers[2], failures = 0;
	char delay_ms;

	for (int i = 0; i < count; i++)
		failures += nap();
	if (pipe(questions) || pipe(answers))
		return 1;
	if (!fork()) {
		prctl(PR_SET_NAME, "answerer");
		close(questions[1]);
		while (read(questions[0], &delay_ms, 1) == 1 &&
		       (!delay_ms || !usleep(1000 * (unsigned int)delay_ms)) &&
		       write(answers[1], "", 1) == 1)
			;
		return 0;
	}
	for (int left = count; left--;)
		failures += ask(questions[1], answers[0], left ? 0 : 30);
	return failures;
}
