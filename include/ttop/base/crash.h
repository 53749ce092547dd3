/* What must be undone even when ttop crashes: the terminal, the command, kernel state. */
#pragma once

#include <signal.h>

/* Runs in a signal handler, on any thread: only async-signal-safe calls. */
typedef void crash_hook(void *context);

/* The signals by which another process can end ttop, less those that it was told to ignore. */
void crash_ending_signals(sigset_t *signals);
/* Catches those and the signals of a crash. After the hooks, the signal takes its usual course. */
void crash_install(void);
/* Hooks run latest first. */
void crash_hook_add(crash_hook *hook, void *context);
void crash_hook_remove(crash_hook *hook, void *context);
/* Runs the hooks, prints @message and exits with status 1. */
_Noreturn void crash_exit(const char *failure, const char *remedy);
