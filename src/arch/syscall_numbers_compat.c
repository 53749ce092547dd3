/* A file of its own, since both ABIs' headers define the same macros. */
#include <ttop/arch/syscall_numbers.h>

#ifdef __x86_64__
#include <asm/unistd_32.h>

#include "src/arch/syscall_table.h"

const char *syscall_compat_name(size_t number)
{
	static const char *const names[] = {
#include "src/arch/syscalls_i386.inc"
	};

	return syscall_table_name(names, ARRAY_SIZE(names), number);
}
#else
const char *syscall_compat_name(size_t number)
{
	return NULL;
}
#endif
