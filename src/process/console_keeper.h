/*
 * The keeper is the process that leads the session of the command's terminal and reads its output.
 * The kernel sends SIGHUP to the foreground processes when a session's leader exits, and writers
 * block when nobody reads. So the leader cannot be the command, nor the reader ttop, which may be
 * suspended or quit.
 */
#pragma once

#include <stdatomic.h>
#include <ttop/base/macros.h>

#define CONSOLE_KEPT_BYTES (256 * KIB)

/* The descriptors that the keeper starts with. */
enum {
	KEEPER_MEMORY_FD, /* holds a struct console_memory */
	KEEPER_MASTER_FD,
	KEEPER_SOCKET_FD, /* to ttop: a byte for each output. ttop shuts it down when it leaves. */
	KEEPER_FDS
};

struct console_memory {
	atomic_bool keeps_open; /* else the terminal is hung up when ttop leaves */
	_Atomic uint64_t written;
	/* A ring, twice what is read back, so that the keeper can write while ttop copies. */
	char output[2 * CONSOLE_KEPT_BYTES];
};

/* In a forked process whose descriptors are set up. */
_Noreturn void console_keeper_exec(void);
