/* The running kernel's memory, from /proc/kcore. */
#pragma once

#include <ttop/base/macros.h>

/* Returns -1 and leaves errno set unless all @size bytes were read. */
int kcore_read(uint64_t address, void *out, size_t size);
