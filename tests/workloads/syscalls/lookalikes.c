/*
 * lookalikes COUNT: fails opens that all have one instruction and stack pointer. A path names the
 * function between main() and fail(). COUNT each from main() and padded() come first, then one
 * open from each of rare_0() to rare_3(). With GATE in the environment it prints "ready" and waits
 * for a byte before, and for the end of its input after, as load does.
 */
#include <alloca.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define DEPTH 1024

static uintptr_t bottom;

/* What alloca() skips keeps the return addresses of the last, deeper call. */
static __attribute__((noinline)) int fail(const char *path)
{
	void *skipped = alloca((uintptr_t)__builtin_frame_address(0) - bottom);

	__asm__ volatile("" : : "r"(skipped));

	volatile int result = open(path ? path : "/absent/main", O_RDONLY);

	return result;
}

#define CALLER(name)                                                  \
	static __attribute__((noinline)) int name(const char *unused) \
	{                                                             \
		volatile int padding[64];                             \
		padding[0] = fail("/absent/" #name);                  \
		return padding[0];                                    \
	}

CALLER(padded)
CALLER(rare_0)
CALLER(rare_1)
CALLER(rare_2)
CALLER(rare_3)

int main(int argc, char **argv)
{
	static int (*const volatile steps[])(const char *) = { padded, fail,   rare_0,
							       rare_1, rare_2, rare_3 };
	long repeated = 2 * (argc > 1 ? atol(argv[1]) : 1);
	char byte;

	if (getenv("GATE") && (write(1, "ready\n", 6) < 0 || read(0, &byte, 1) < 1))
		return 2;
	bottom = (uintptr_t)__builtin_frame_address(0) - DEPTH;
	for (volatile long i = 0; i < repeated + 4; i++)
		steps[i < repeated ? i / 8 % 2 : i - repeated + 2](NULL);
	if (getenv("GATE") && write(1, "ns 0\n", 5) < 0)
		return 2;
	while (getenv("GATE") && read(0, &byte, 1) > 0)
		;
	return 0;
}
