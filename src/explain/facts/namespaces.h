/* Looks into another process's network or IPC namespace. Only the calling thread moves. */
#pragma once

#include <sys/types.h>
#include <ttop/base/buffer.h>

/* @kind is "net" or "ipc". Returns a descriptor for namespace_leave(), or -1. */
int namespace_enter(pid_t member, const char *kind);
void namespace_leave(int own);

/* Replaces @out with a file below /proc, such as "sysvipc/sem"; empty if it cannot be read. */
void namespace_read(struct buffer *out, pid_t member, const char *kind, const char *name);
/* Number @index of a sysctl, such as "kernel/sem"; -1 if there is none. */
long namespace_sysctl(pid_t member, const char *kind, const char *name, int index);

static inline long network_sysctl(pid_t member, const char *name)
{
	return namespace_sysctl(member, "net", name, 0);
}
