/* The user's terminal: taking it over, reading keys, and giving it back on every way out. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <termios.h>
#include <ttop/base/buffer.h>
#include <ttop/base/error.h>

struct terminal {
	int input_fd, output_fd;
	FILE *input, *output;
	void *curses;
	struct termios original;
	struct buffer leave_sequence; /* for when curses cannot be called */
	const char *fallback;	      /* the TERM that is used in place of an unknown one */

	/* A thread takes the signals, since this one may be stuck in a write. */
	pthread_t owner, watcher;
	int signal_fd, end_fd;
	atomic_int signal;
};

struct input {
	enum {
		INPUT_NONE,
		INPUT_KEY,
		INPUT_CLICK,
		INPUT_RESIZE,
	} kind;
	int key, x, y;
};

int terminal_open(struct terminal *terminal, int signal_fd, bool mouse, struct error *err);
void terminal_close(struct terminal *terminal);

/* Does not wait. With @for_text, Alt and a letter is one editing key. */
struct input terminal_read(struct terminal *terminal, bool for_text);
/* Makes the next frame redraw every cell. */
void terminal_repaint(struct terminal *terminal);
/* Shows the ordinary screen, in raw mode, until the next frame. */
void terminal_leave_screen(struct terminal *terminal);
