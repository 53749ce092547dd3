#include <malloc.h>
#include <ttop/base/macros.h>
#include <ttop/process/console.h>

#include "src/cli/cli.h"

int main(int argc, char **argv)
{
	/* Left to itself, malloc() learns to keep blocks as large as the kernel's types. */
	mallopt(M_MMAP_THRESHOLD, 4 * MIB);
	mallopt(M_TRIM_THRESHOLD, 16 * MIB);
	console_keeper_main(argc, argv);
	return cli_main(argc, argv);
}
