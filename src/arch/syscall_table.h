/* What the ABIs' tables share. The build makes a SYSCALL(NAME) of each __NR_NAME in a header. */
#pragma once

#include <ttop/base/macros.h>

#define SYSCALL(name) [__NR_##name] = #name,

static inline const char *syscall_table_name(const char *const *names, size_t count, size_t number)
{
	/* Recent calls that take a path, for older headers. All ABIs number them alike. */
	static const char *const recent[] = {
		[452] = "fchmodat2",	[463] = "setxattrat",	 [464] = "getxattrat",
		[465] = "listxattrat",	[466] = "removexattrat", [467] = "open_tree_attr",
		[468] = "file_getattr", [469] = "file_setattr",
	};

	if (number < count && names[number])
		return names[number];
	return number < ARRAY_SIZE(recent) ? recent[number] : NULL;
}
