/* From a frame's file to the path by which it can be probed. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/*
 * @pid ran the file with this @inode as @path, which may name another file in ttop's root or by
 * now. The caller frees the result; NULL if the file is out of reach. A hung mount blocks this.
 */
char *probe_binary_reach(pid_t pid, const char *path, uint64_t inode);
