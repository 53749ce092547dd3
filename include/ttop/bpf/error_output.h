/* The end of what a process wrote to standard error, as a ring. BPF programs include this too. */
#pragma once

#include <linux/types.h>

#define ERROR_OUTPUT_BYTES 512

struct error_output {
	__u64 written;
	char text[ERROR_OUTPUT_BYTES];
};

struct buffer;

/* Fills the empty @out with what followed the first @skipped bytes, from a whole line on. */
void error_output_read(const struct error_output *ring, __u64 skipped, struct buffer *out);
