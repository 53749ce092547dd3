#include "tests/unit/symbols/crafted.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_crafted(data, size);
	return 0;
}
