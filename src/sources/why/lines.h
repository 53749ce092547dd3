/* Source lines for an errno's way, from the kernel's debug information. */
#pragma once

#include "call.h"

#include <ttop/base/buffer.h>

struct kernel_lines;

/* On the control thread. NULL without debug information, and then @err says why. */
struct kernel_lines *kernel_lines_open(const struct kallsyms *symbols, const char *vmlinux,
				       struct error *err);
void kernel_lines_close(struct kernel_lines *lines);

/*
 * In capture; a place that is new waits for the debug information. Adds "FILE:LINE" and a NUL for
 * each step, or only the NUL. Returns whether the first is the line that sets the errno @number,
 * and not just the start of its function.
 */
bool kernel_lines_list(struct kernel_lines *lines, const struct origin *origin, int number,
		       struct buffer *out);
