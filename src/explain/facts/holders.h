/* Finds the processes that have something open, through /proc. */
#pragma once

#include "inquiry.h"

#define HOW_BYTES 96

struct holder {
	pid_t pid;
	char how[HOW_BYTES]; /* "has it open for writing" */
};

struct holders {
	VECTOR_FIELDS(struct holder);
};

/* A link in a process's /proc directory. */
struct held_file {
	pid_t pid, tid;
	int fd;		  /* -1 for the working directory, the root or the program */
	const char *name; /* "3", "cwd", "root" or "exe" */
	int directory_fd; /* where @name is */
};

/* Returns whether the process holds what is looked for through this link, and then says @how. */
typedef bool holder_test(void *context, const struct held_file *file, char how[HOW_BYTES]);

/*
 * Adds each process that passes @test for one of its links, and that existed at the failure. It
 * gives up after a second. The caller frees the vector.
 */
void holders_find(struct inquiry *inquiry, struct holders *holders, holder_test *test,
		  void *context);
/* Tests the links of one process, until one passes. */
bool process_holds(pid_t pid, holder_test *test, void *context, char how[HOW_BYTES]);
/* "nginx (pid 812) has it open", and the same for a few more. False if there are none. */
bool say_holders(struct inquiry *inquiry, const struct holders *holders);

/* Names the processes that have the socket @inode, each with @how. It returns true. */
bool say_socket_owners(struct inquiry *inquiry, uint32_t inode, const char *how);
/* A Unix socket's path, or "@" and its abstract name. */
void say_unix_name(struct inquiry *inquiry, const char *name, size_t length);

/* Whether the link leads to @wanted. It asks no remote file system. */
bool held_file_is(const struct held_file *file, const struct statx *wanted);
/* The link's text, such as "socket:[4711]"; empty if it is gone. */
void held_file_target(const struct held_file *file, char *target, size_t size);
/* Replaces @out with the descriptor's fdinfo. */
void held_file_info(const struct held_file *file, struct buffer *out);
