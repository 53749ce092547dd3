/* Syscall numbers, from the headers that ttop was built with. */
#pragma once

#include <ttop/base/macros.h>

/* NULL for a number without a name. The compat ABI is i386; on arm64 it has no table. */
const char *syscall_native_name(size_t number);
const char *syscall_compat_name(size_t number);
