/* What a kernel function has returned. The kernel records only a register; BTF knows its type. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/kernel/btf.h>

/* "-ENOENT", "4096", "NULL". Nothing for void, or if BTF does not describe @function. */
void format_returned(struct buffer *out, const struct kernel_types *types, const char *function,
		     uint64_t bits);
