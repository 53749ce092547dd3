/* Syscall numbers. They come from a table in the sources, whatever headers are installed. */
#pragma once

#include <ttop/base/macros.h>

/* NULL for a number without a name. The compat ABI is i386; on arm64 it has no table. */
const char *syscall_native_name(size_t number);
const char *syscall_compat_name(size_t number);
