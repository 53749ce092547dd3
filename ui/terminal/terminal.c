#include "terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <ttop/base/crash.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/thread.h>
#include <unistd.h>

#include "canvas.h"
#include "keys.h"

#define ESCAPE_DELAY_MS 50
#define STUCK_WRITE_MS 1000
#define WHEEL_DOWN BUTTON5_PRESSED

/* Terminals send these sequences even if their terminfo entry lists others. */
static const struct {
	const char *sequence;
	int code;
} common_sequences[] = {
	{ "\033[A", KEY_UP },	    { "\033[B", KEY_DOWN },	 { "\033[C", KEY_RIGHT },
	{ "\033[D", KEY_LEFT },	    { "\033OA", KEY_UP },	 { "\033OB", KEY_DOWN },
	{ "\033OC", KEY_RIGHT },    { "\033OD", KEY_LEFT },	 { "\033[H", KEY_HOME },
	{ "\033[F", KEY_END },	    { "\033OH", KEY_HOME },	 { "\033OF", KEY_END },
	{ "\033[1~", KEY_HOME },    { "\033[4~", KEY_END },	 { "\033[3~", KEY_DC },
	{ "\033[5~", KEY_PPAGE },   { "\033[6~", KEY_NPAGE },	 { "\033[Z", KEY_BTAB },
	{ "\033OP", KEY_F(1) },	    { "\033OQ", KEY_F(2) },	 { "\033OR", KEY_F(3) },
	{ "\033OS", KEY_F(4) },	    { "\033[17~", KEY_F(6) },	 { "\033[21~", KEY_F(10) },
	{ "\033[1;5D", KEY_SLEFT }, { "\033[1;5C", KEY_SRIGHT },
};

static const struct {
	int code, key;
} special_keys[] = {
	{ KEY_UP, PRESS_UP },		{ KEY_DOWN, PRESS_DOWN },
	{ KEY_LEFT, PRESS_LEFT },	{ KEY_RIGHT, PRESS_RIGHT },
	{ KEY_PPAGE, PRESS_PAGE_UP },	{ KEY_NPAGE, PRESS_PAGE_DOWN },
	{ KEY_HOME, PRESS_HOME },	{ KEY_END, PRESS_END },
	{ KEY_DC, PRESS_DELETE },	{ KEY_BTAB, PRESS_SHIFT_TAB },
	{ KEY_ENTER, PRESS_ENTER },	{ KEY_BACKSPACE, PRESS_BACKSPACE },
	{ KEY_SLEFT, PRESS_WORD_LEFT }, { KEY_SRIGHT, PRESS_WORD_RIGHT },
};

static void restore_after_crash(void *context)
{
	const struct terminal *terminal = context;

	tcsetattr(STDOUT_FILENO, TCSANOW, &terminal->original);
	if (poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, STUCK_WRITE_MS) > 0)
		file_write_all(STDOUT_FILENO, terminal->leave_sequence.data,
			       terminal->leave_sequence.length);
}

static void prepare_leave_sequence(struct terminal *terminal, bool mouse)
{
	static const char *const names[] = { "sgr0", "op", "cnorm", "rmkx", "rmcup" };

	buffer_add_text(&terminal->leave_sequence, mouse ? "\033[?1006;1000l\r\n" : "\r\n");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *sequence = tigetstr(names[i]);

		/* Leaves out terminfo's padding, such as $<2>, which only tputs() understands. */
		if (sequence && (intptr_t)sequence != -1)
			buffer_add(&terminal->leave_sequence, sequence, strcspn(sequence, "$"));
	}
}

static void *watch_signals(void *context)
{
	struct terminal *terminal = context;
	struct pollfd fds[] = { { terminal->end_fd, POLLIN, 0 },
				{ terminal->signal_fd, POLLIN, 0 } };
	struct signalfd_siginfo info;

	while (read(terminal->signal_fd, &info, sizeof(info)) < 0)
		if (poll(fds, ARRAY_SIZE(fds), -1) > 0 && fds[0].revents)
			return NULL;
	terminal->signal = (int)info.ssi_signo;
	if (poll(fds, 1, STUCK_WRITE_MS) > 0)
		return NULL;

	/*
	 * The terminal is not reading. The interrupted write is restarted, and goes to /dev/null.
	 */
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup3(nowhere, terminal->output_fd, O_CLOEXEC);
	file_close(&nowhere);
	pthread_kill(terminal->owner, SIGWINCH);
	return NULL;
}

/* NULL for an unknown terminal, and for one that cannot place its cursor. */
static SCREEN *start_curses(struct terminal *terminal, const char *name)
{
	SCREEN *curses = name && *name ? newterm(name, terminal->output, terminal->input) : NULL;

	if (curses && !tigetstr("cup")) {
		endwin();
		delscreen(curses);
		return NULL;
	}
	return curses;
}

static void close_streams(struct terminal *terminal)
{
	if (terminal->input)
		fclose(terminal->input);
	if (terminal->output)
		fclose(terminal->output);
}

static int take_over(struct terminal *terminal, struct error *err)
{
	static const char *const fallbacks[] = { "xterm", "vt100" };

	/* With -r -, standard input is the recording. */
	terminal->input_fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
						    open("/dev/tty", O_RDONLY | O_CLOEXEC);
	terminal->output_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	terminal->input = fdopen(terminal->input_fd, "r");
	terminal->output = fdopen(terminal->output_fd, "w");
	if (!terminal->input || !terminal->output || tcgetattr(STDOUT_FILENO, &terminal->original))
		return error_set(err, "there is no terminal to read keys from. Use -b, or ssh -t.");
	terminal->curses = start_curses(terminal, getenv("TERM"));
	for (size_t i = 0; i < ARRAY_SIZE(fallbacks) && !terminal->curses; i++) {
		terminal->fallback = fallbacks[i];
		terminal->curses = start_curses(terminal, fallbacks[i]);
	}
	if (!terminal->curses)
		return error_set(err,
				 "no description of any terminal was found. Install ncurses-base, "
				 "or use -b.");
	return 0;
}

int terminal_open(struct terminal *terminal, int signal_fd, bool mouse, struct error *err)
{
	*terminal = (struct terminal){ .signal_fd = signal_fd, .owner = pthread_self() };
	if (take_over(terminal, err)) {
		close_streams(terminal);
		return -1;
	}
	prepare_leave_sequence(terminal, mouse);
	crash_hook_add(restore_after_crash, terminal);
	raw();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	idlok(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	for (size_t i = 0; i < ARRAY_SIZE(common_sequences); i++)
		define_key(common_sequences[i].sequence, common_sequences[i].code);
	if (mouse) {
		mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | WHEEL_DOWN, NULL);
		mouseinterval(0);
	}
	canvas_init();
	terminal->end_fd = eventfd(0, EFD_CLOEXEC);
	terminal->watcher = thread_spawn("ttop-signals", watch_signals, terminal);
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	endwin();
	tcsetattr(STDOUT_FILENO, TCSANOW, &terminal->original);
	eventfd_write(terminal->end_fd, 1);
	pthread_join(terminal->watcher, NULL);
	crash_hook_remove(restore_after_crash, terminal);
	delscreen(terminal->curses);
	close_streams(terminal);
	close(terminal->end_fd);
	buffer_free(&terminal->leave_sequence);
}

static struct input key_input(int key)
{
	return (struct input){ INPUT_KEY, key };
}

static struct input read_mouse(void)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return key_input(PRESS_OTHER);
	if (event.bstate & BUTTON1_PRESSED)
		return (struct input){ INPUT_CLICK, .x = event.x, .y = event.y };
	return key_input(event.bstate & BUTTON4_PRESSED ? PRESS_UP :
			 event.bstate & WHEEL_DOWN	? PRESS_DOWN :
							  PRESS_OTHER);
}

static struct input read_special(int code)
{
	if (code == KEY_RESIZE)
		return (struct input){ INPUT_RESIZE };
	if (code == KEY_MOUSE)
		return read_mouse();
	for (size_t i = 0; i < ARRAY_SIZE(special_keys); i++)
		if (special_keys[i].code == code)
			return key_input(special_keys[i].key);
	return key_input(code > KEY_F0 && code <= KEY_F(12) ? PRESS_F0 + code - KEY_F0 :
							      PRESS_OTHER);
}

/* An unknown control sequence is dropped whole: its letters must not act as keys. */
static int read_after_escape(bool for_text)
{
	int next = getch();

	if (next == '[') {
		while ((next = getch()) >= ' ' && next < '@')
			;
		return PRESS_OTHER;
	}
	if (for_text && (next == 'b' || next == 'f'))
		return next == 'b' ? PRESS_WORD_LEFT : PRESS_WORD_RIGHT;
	if (for_text && (next == 'd' || next == PRESS_BACKSPACE || next == KEY_BACKSPACE))
		return next == 'd' ? PRESS_DELETE_WORD : PRESS_BACKSPACE_WORD;
	if (next != ERR)
		ungetch(next);
	return PRESS_ESCAPE;
}

/* Keys are UTF-8 whatever the locale claims. */
static int read_utf8(int first)
{
	char bytes[4] = { (char)first };
	uint32_t code;

	for (size_t length = 1; length < sizeof(bytes);) {
		int next = getch();

		if (next == ERR)
			break;
		bytes[length++] = (char)next;
		if (utf8_decode(bytes, length, &code))
			return (int)code;
	}
	return PRESS_OTHER;
}

struct input terminal_read(struct terminal *terminal, bool for_text)
{
	int code = getch();

	if (code == ERR)
		return (struct input){ INPUT_NONE };
	if (code >= KEY_MIN)
		return read_special(code);
	if (code >= 0x80)
		return key_input(read_utf8(code));
	if (code == PRESS_ESCAPE)
		return key_input(read_after_escape(for_text));
	return key_input(code == '\n' ? PRESS_ENTER : code == '\b' ? PRESS_BACKSPACE : code);
}

void terminal_repaint(struct terminal *terminal)
{
	clearok(curscr, TRUE);
}

void terminal_leave_screen(struct terminal *terminal)
{
	struct termios raw_mode = terminal->original;

	endwin();
	cfmakeraw(&raw_mode);
	tcsetattr(terminal->output_fd, TCSANOW, &raw_mode);
}
