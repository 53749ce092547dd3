/*
 * The pseudo-terminal of a command that runs beside the screen. A thread of its own keeps the
 * latest output, so the command never waits for the user to look.
 */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/error.h>

struct console;

struct console *console_alloc(struct error *err);
void console_free(struct console *console);

/* The end that the command gets. It stays open, so the terminal outlives one command. */
int console_command_fd(const struct console *console);
void console_resize(struct console *console, int columns, int rows);
/* Types into the terminal. What does not fit is dropped. */
void console_type(struct console *console, const void *bytes, size_t length);

/* Adds the output after *@position, as far as it is still kept, and moves that on. */
void console_read(struct console *console, uint64_t *position, struct buffer *out);
/* Readable when there is output since the last console_read(). */
int console_wake_fd(const struct console *console);
