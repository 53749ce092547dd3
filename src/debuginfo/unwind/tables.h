#pragma once

#include "index.h"
#include "src/debuginfo/golang.h"
#include <ttop/debuginfo/unwind_tables.h>

struct unwind_tables {
	struct image image; /* Go's table is resident in it */
	struct cfi_index eh_frame, debug_frame;
	struct go_table go;
	char *go_bytes;
	uint64_t entry; /* where the program or the dynamic linker starts; 0 in a library */
};
