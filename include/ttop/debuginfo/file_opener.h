/* debuginfo/ opens no file itself. It is handed descriptors, and this for finding debug files. */
#pragma once

#include <sys/types.h>

/* Opens a regular file within the root of @pid, or ttop's own for 0. Else -1 and errno. */
typedef int file_opener(pid_t pid, const char *path);
