/* mapper code|data COUNT: makes that many mappings, with a failing call or a fault after each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) char touch_page(const volatile char *page)
{
	return *page;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	int code = strcmp(argv[1], "code") ? 0 : PROT_EXEC;

	/* Neighbours differ in protection, so that the kernel does not merge them. */
	for (long i = strtol(argv[2], NULL, 10); i > 0; i--) {
		char *page = mmap(NULL, 1, code | PROT_READ | (i % 2 ? PROT_WRITE : 0),
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (page == MAP_FAILED ||
		    (code ? !access("/absent/mapped", F_OK) : touch_page(page)))
			return 1;
	}
	printf("cpu %f\n", (double)clock() / CLOCKS_PER_SEC);
	return 0;
}
