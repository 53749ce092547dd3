/* The command that ttop starts: it is forked first, and executes once the sources are attached. */
#pragma once

#include <stdatomic.h>
#include <sys/resource.h>
#include <ttop/process/console.h>
#include <ttop/process/target.h>

struct child {
	_Atomic pid_t pid; /* 0 when there is none, or it has been reaped */
	int start_fd;	   /* it waits for a byte on this socket before its exec; -1 afterwards */
	struct console *console; /* borrowed; NULL if it has ttop's streams */
	int fatal_signal;	 /* that killed it, once it is reaped; else 0 */
	bool is_root, was_signalled;
};

struct child_setup {
	struct console *console; /* NULL to inherit ttop's streams */
	bool stdout_to_stderr;
	struct rlimit open_files; /* as ttop found it */
};

int child_fork(struct child *child, const struct target *target, const struct child_setup *setup,
	       struct error *err);
/* Lets it execute, without waiting. child_release() must follow. */
void child_signal_start(struct child *child);
/* Lets it execute, and returns once it has or could not. */
int child_release(struct child *child, const struct target *target, struct error *err);
/*
 * True once, when it has ended by itself; @status is as a shell reports it. Its terminal then stays
 * open for the processes that it left.
 */
bool child_reap(struct child *child, int *status);
/* Unless it has ended by itself, ends it and its descendants: SIGTERM, then SIGKILL. */
void child_end(struct child *child);
