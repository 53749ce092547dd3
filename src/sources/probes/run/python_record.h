/* What the BPF program sends before a probe's own sample. */
#pragma once

#include <linux/types.h>

#define PYTHON_RECORD_MAX_BYTES (60 * 1024)

/* A struct python_copy follows. */
struct python_record {
	__u64 stack_pointer;
	__u64 size;
};
