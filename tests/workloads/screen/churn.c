/* Starts copies of itself for good. Each fails on new paths, through callchains of its own. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED_FRAME __attribute__((noinline))
#define FAILURES_EACH 100
#define CHAIN_DEPTH 24
#define PAUSE_US 20000

static volatile int outcome;

void NAMED_FRAME fail_on_new_path(void);

void fail_on_new_path(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/absent/%lx/%lx", random(), random());
	outcome = open(path, O_RDONLY);
}

/* Each bit of @turns chooses one of two call sites. */
static NAMED_FRAME void descend(long turns, int depth)
{
	if (!depth) {
		fail_on_new_path();
	} else if (turns & 1) {
		descend(turns >> 1, depth - 1);
		outcome++;
	} else {
		descend(turns >> 1, depth - 1);
		outcome ^= depth;
	}
	outcome--;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		srandom((unsigned int)strtoul(argv[1], NULL, 10));
		for (int i = 0; i < FAILURES_EACH; i++)
			descend(random(), CHAIN_DEPTH);
		return EXIT_FAILURE;
	}
	for (unsigned int seed = 1;; seed++) {
		char word[16];

		snprintf(word, sizeof(word), "%u", seed);
		if (!fork())
			_exit(execl("/proc/self/exe", argv[0], word, NULL));
		wait(NULL);
		usleep(PAUSE_US);
	}
}
