/*
 * The one way to reach a file of a traced process without disturbing that process.
 *
 * A file is first found, which gives an O_PATH descriptor: that breaks no lease and starts no
 * device. Only a regular file is then opened for reading. Either descriptor keeps its file system
 * busy, so close it soon. On failure these return -1 and set errno.
 */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>
#include <ttop/base/buffer.h>

/* A line of /proc/PID/maps, or the kernel's record of an mmap(). */
struct mapping_record {
	uint64_t start, length, file_offset;
	uint32_t device_major, device_minor;
	uint64_t inode;
	uint64_t time_ns;	   /* when it was mapped; 0 if unknown */
	uint64_t inode_generation; /* 0 if unknown */
	uint32_t protection;	   /* PROT_* */
	const char *path;	   /* or "[stack]", "//anon" and the like */
};

/* Parses the next sound line of a maps text, which it cuts up. False at the end. */
bool mapping_record_next(char **text, struct mapping_record *record);

/* An O_PATH descriptor of the root directory of @pid. */
int target_root_find(pid_t pid);
/*
 * An O_PATH descriptor of @path as @pid sees it: links and ".." stay within its root. A @pid of 0
 * stands for ttop itself.
 */
int target_file_find(pid_t pid, const char *path);
/*
 * Opens a found file for reading; @found stays open. It fails with ENOEXEC for anything but a
 * regular file, and with EWOULDBLOCK while someone holds a write lease. Looking for one takes
 * about 10 ms, so this is not for the capture thread or the screen's.
 */
int target_file_reopen(int found);
/* Finds and opens. */
int target_file_open(pid_t pid, const char *path);
/* Replaces @out with the whole file. It fails with EFBIG above @limit. */
int target_file_read(struct buffer *out, size_t limit, pid_t pid, const char *path);
/* The same two within a @root from target_root_find(). */
int target_file_find_below(int root, const char *path);
int target_file_read_below(struct buffer *out, size_t limit, int root, const char *path);

/*
 * These are for the kernel's interfaces that take a path, such as uprobes. They return the plainest
 * path by which ttop reaches the file, which the caller frees, or NULL if there is none.
 */
char *target_file_path(pid_t pid, const char *path);
/* This also reaches a file that has been deleted or replaced, for as long as @pid maps it. */
char *target_mapping_path(pid_t pid, const struct mapping_record *record);
