#include <asm/unistd.h>
#include <ttop/arch/syscall_numbers.h>

#include "src/arch/syscall_table.h"

const char *syscall_native_name(size_t number)
{
	static const char *const names[] = {
#include "src/arch/syscalls_native.inc"
	};

	return syscall_table_name(names, ARRAY_SIZE(names), number);
}
