/* Where the perf backend gets paths that are certain: from the kernel, during the call. */
#pragma once

#include <ttop/engine/perf_channel.h>
#include <ttop/kernel/tracefs.h>

#include "src/sources/syscalls/state.h"

/* For a string that may be any call's. */
#define ANY_CALL (-1)

struct kernel_string {
	uint64_t address; /* in the process */
	int number;	  /* of the call, or ANY_CALL */
	const char *text;
	size_t length;
	bool cut;
};

struct perf_strings;

/* Never NULL. It opens its watches on @channel, with tags of its own. */
struct perf_strings *perf_strings_open(struct syscalls *syscalls, struct tracing *tracing,
				       struct perf_channel *channel);
/* After the channel has been closed. NULL is fine. */
void perf_strings_close(struct perf_strings *strings);

/* Fills @out from a sample of one of its watches, and returns how many strings that has. */
size_t perf_strings_read(const void *tag, const struct perf_sample *sample,
			 struct kernel_string out[CALL_ARGUMENTS]);
