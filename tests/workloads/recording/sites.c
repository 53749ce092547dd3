/*
 * sites COUNT [PER_MS]: fails to open a file COUNT times, from a hundred call sites in turn, each
 * with its own path. With PER_MS it pauses for a millisecond after that many.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define TEN(each, tens)                                                                     \
	each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5) \
		each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define HUNDRED(each) \
	TEN(each, 0)  \
	TEN(each, 1)  \
	TEN(each, 2)  \
	TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6) TEN(each, 7) TEN(each, 8) TEN(each, 9)

#define DEFINE_SITE(number)                                                     \
	__attribute__((noinline)) int site_##number(void)                       \
	{                                                                       \
		return open("/absent/settings-" #number ".conf", O_RDONLY) < 0; \
	}
#define NAME_SITE(number) site_##number,

HUNDRED(DEFINE_SITE)

int main(int argc, char **argv)
{
	static int (*const sites[])(void) = { HUNDRED(NAME_SITE) };
	long count = argc > 1 ? atol(argv[1]) : 100, per_ms = argc > 2 ? atol(argv[2]) : 0;
	long failed = 0;

	for (long i = 0; i < count; i++) {
		failed += sites[i % 100]();
		if (per_ms && failed % per_ms == 0)
			usleep(1000);
	}
	return failed != count;
}
