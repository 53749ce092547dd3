/* Stops a command after its exec, and steps it through the calls of its dynamic linker. */
#pragma once

#include <sys/types.h>
#include <ttop/base/macros.h>

/* Before the exec. It uses ptrace, so one thread must make all these calls. Sets errno. */
int loading_attach(pid_t pid);
/* Waits for the exec. False if the process has ended instead; it is left to be reaped. */
bool loading_await_exec(pid_t pid);
/* Lets it run until @is_loaded, or until the dynamic linker is done. False if it has ended. */
bool loading_run_until(pid_t pid, bool (*is_loaded)(void *context, pid_t pid), void *context);
void loading_detach(pid_t pid);
