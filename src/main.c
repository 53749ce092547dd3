#include <ttop/process/console.h>

#include "src/cli/cli.h"

int main(int argc, char **argv)
{
	console_keeper_main(argc, argv);
	return cli_main(argc, argv);
}
