/*
 * The pseudo-terminals of the commands that run beside the screen. A keeper process for each reads
 * the output, so the command never waits for ttop or the user.
 */
#pragma once

#include <sys/types.h>
#include <ttop/base/buffer.h>

#define CONSOLE_KEEPER_NAME "ttop-terminal"

struct console;

/* main() calls this first. It does not return if the program was started as a keeper. */
void console_keeper_main(int argc, char **argv);

struct console *console_alloc(void);
void console_free(struct console *console);

/*
 * As fork(), but the child is the foreground job of a new terminal, which is also its standard
 * streams. This closes the terminal before it; its output stays readable.
 */
pid_t console_fork(struct console *console);
/* The current terminal's keeper, or 0. */
pid_t console_keeper(const struct console *console);
/* Closing the current terminal will not hang it up: it stays for as long as a process holds it. */
void console_keep_open(struct console *console);
/* Returns the keeper if it stays behind for such processes, else 0. */
pid_t console_close(struct console *console);

void console_resize(struct console *console, int columns, int rows);
/* Types into the terminal. What does not fit is dropped. */
void console_type(struct console *console, const void *bytes, size_t length);
/* Adds the output after *@position, as far as it is still kept, and moves that on. */
void console_read(struct console *console, uint64_t *position, struct buffer *out);
/* Readable when there is output since the last console_read(). */
int console_wake_fd(const struct console *console);
