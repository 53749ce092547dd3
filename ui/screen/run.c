/* The screen's one loop: keys, background work and frames, or the command's terminal. */
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/engine.h>
#include <ttop/engine/notices.h>
#include <ttop/formats/recording.h>
#include <ttop/process/console.h>
#include <unistd.h>

#include "screen_private.h"
#include "ui/terminal/terminal.h"
#include "ui/ui.h"

#define TICK_MS 50
#define JOB_TICK_MS 10
/* After a second without news, ticks are rare, and a change in the engine ends the wait. */
#define DOZING_TICK_MS 250
#define KEYS_PER_FRAME 64
#define SHORTEST_FRAME_NS (100 * NS_PER_MS)
#define IDLE_FRAME_NS NS_PER_S
/* Frames that no key asked for are spaced so that a flood does not fill a slow link. */
#define NS_PER_CHANGED_CELL (150 * NS_PER_US)
#define LEAVE_CONSOLE CONTROL(']')

struct run {
	struct screen *screen;
	struct terminal terminal;
	uint64_t frame_ns, next_frame_ns;
	uint64_t news_ns;   /* when a key or a change last asked for a frame */
	bool key_waits;	    /* a key has been handled, and its frame is not drawn yet */
	bool key_made_work; /* a view is being built for a key, such as for a new filter */
	bool link_dropped;
	struct console *console; /* set while the command's terminal is shown */
	uint64_t console_position;
	bool told_of_exit;
};

static void send_text(struct run *run, const char *text)
{
	file_write_all(run->terminal.output_fd, text, strlen(text));
}

static void enter_console(struct run *run)
{
	run->console = engine_console(screen_engine(run->screen));
	run->told_of_exit = false;
	terminal_leave_screen(&run->terminal);
	send_text(run, "\r[ttop: this is the command's terminal; Ctrl-] returns]\r\n");
}

static void serve_console(struct run *run, bool has_input)
{
	struct buffer output = { 0 };
	struct winsize size;
	char keys[KIB];
	ssize_t count = has_input ? read(run->terminal.input_fd, keys, sizeof(keys)) : 0;
	const char *leave = count > 0 ? memchr(keys, LEAVE_CONSOLE, count) : NULL;
	bool exited = !run->screen->status.command;

	if (!ioctl(run->terminal.output_fd, TIOCGWINSZ, &size))
		console_resize(run->console, size.ws_col, size.ws_row);
	if (count > 0 && !exited)
		console_type(run->console, keys, leave ? leave - keys : count);
	console_read(run->console, &run->console_position, &output);
	file_write_all(run->terminal.output_fd, output.data, output.length);
	if (exited && !run->told_of_exit && !output.length) {
		send_text(run, "\r\n[ttop: the command has ended; any key returns]\r\n");
		run->told_of_exit = true;
	}
	buffer_free(&output);
	if (leave || (exited && count > 0)) {
		run->console = NULL;
		terminal_repaint(&run->terminal);
		run->key_waits = true;
	}
}

static void serve_request(struct run *run)
{
	enum screen_request request = run->screen->request;

	if (request == REQUEST_QUIT)
		return;
	run->screen->request = REQUEST_NONE;
	if (request == REQUEST_REPAINT)
		terminal_repaint(&run->terminal);
	else if (request == REQUEST_SUSPEND)
		raise(SIGTSTP);
	else if (request == REQUEST_CONSOLE)
		enter_console(run);
}

static void draw(struct run *run)
{
	struct buffer *extra = &run->screen->to_terminal;
	uint64_t changes = screen_draw(run->screen);

	file_write_all(run->terminal.output_fd, extra->data, extra->length);
	buffer_clear(extra);
	run->frame_ns = monotonic_ns();
	/* A key's frame does not delay the next one, which may show its result. */
	run->next_frame_ns =
		run->frame_ns + (run->key_waits ? 0 :
						  CLAMP(changes * NS_PER_CHANGED_CELL,
							SHORTEST_FRAME_NS, IDLE_FRAME_NS));
	run->key_waits = false;
}

static void read_keys(struct run *run)
{
	struct screen *screen = run->screen;

	for (int count = 0; count < KEYS_PER_FRAME && !screen->request && !run->terminal.signal;
	     count++) {
		const struct dialog *dialog = screen_top_dialog(screen);
		struct input input =
			terminal_read(&run->terminal, dialog && dialog->class->takes_text);

		if (input.kind == INPUT_NONE)
			break;
		/* A key must see the result of the previous one, unless both only type text. */
		if (run->key_waits &&
		    !(dialog && dialog->class->takes_text && input.key != PRESS_ENTER) &&
		    action_of_key(input.key) > ACTION_LAST) {
			screen_tick(screen);
			draw(run);
		}
		if (input.kind == INPUT_KEY)
			screen_key(screen, input.key);
		else if (input.kind == INPUT_CLICK)
			screen_click(screen, input.x, input.y);
		run->key_waits = true;
	}
	serve_request(run);
}

static bool frame_is_due(struct run *run)
{
	uint64_t now_ns = monotonic_ns();
	struct pollfd output = { .fd = run->terminal.output_fd, .events = POLLOUT };

	if (run->key_waits)
		return true;
	/* Draws nothing while the terminal is not reading, so that frames do not queue up. */
	return now_ns >= (run->screen->needs_frame ? run->next_frame_ns :
						     run->frame_ns + IDLE_FRAME_NS) &&
	       poll(&output, 1, 0) > 0;
}

static bool may_doze(struct run *run)
{
	struct screen *screen = run->screen;

	return monotonic_ns() - run->news_ns > IDLE_FRAME_NS && !run->console &&
	       !screen->jobs.count &&
	       engine_wake_at_change(screen_engine(screen), screen->seen_changes);
}

/* Returns whether there is input. */
static bool await_input(struct run *run, bool busy)
{
	bool dozes = may_doze(run);
	struct pollfd fds[] = {
		{ run->terminal.input_fd, POLLIN, 0 },
		{ run->console ? console_wake_fd(run->console) : -1, POLLIN, 0 },
		{ dozes ? engine_wake_fd(screen_engine(run->screen)) : -1, POLLIN, 0 },
	};
	bool job_is_young =
		run->screen->jobs.count && monotonic_ns() - run->frame_ns < IDLE_FRAME_NS / 8;
	int tick_ms = dozes ? DOZING_TICK_MS : job_is_young ? JOB_TICK_MS : TICK_MS;

	poll(fds, ARRAY_SIZE(fds), busy ? 0 : tick_ms);
	run->link_dropped |= fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
	return fds[0].revents & POLLIN;
}

/* The view that a key asked for is drawn as soon as it is whole. */
static void note_progress(struct run *run)
{
	bool is_whole = pane_view(run->screen->pane)->caught_up;

	if (run->key_made_work && is_whole)
		run->next_frame_ns = 0;
	run->key_made_work = !is_whole && (run->key_made_work || run->key_waits);
}

static void loop(struct run *run)
{
	while (run->screen->request != REQUEST_QUIT && !run->link_dropped &&
	       !run->terminal.signal) {
		bool busy = screen_tick(run->screen);

		note_progress(run);
		if (run->key_waits || run->screen->needs_frame)
			run->news_ns = monotonic_ns();
		if (!run->console && frame_is_due(run))
			draw(run);

		bool has_input = await_input(run, busy);

		if (run->console)
			serve_console(run, has_input);
		else if (!run->link_dropped)
			read_keys(run);
	}
}

static void show_start_notices(struct run *run)
{
	const char *term = getenv("TERM");
	char *rescued = run->screen->options.replay ? NULL : recording_take_rescued();

	if (run->terminal.fallback)
		screen_notice(run->screen,
			      "TERM=%s is unknown here or too simple, so ttop draws for %s.",
			      term ? term : "", run->terminal.fallback);
	if (rescued)
		screen_notice(run->screen,
			      "An earlier run lost its terminal. Its history: ttop -r %s", rescued);
	free(rescued);
}

int ui_run(const struct ui_options *options, int signal_fd, struct error *err)
{
	struct run run = { .key_waits = true };

	if (terminal_open(&run.terminal, signal_fd, options->mouse, err))
		return -1;
	capture_bar_thread(true);
	run.screen = screen_alloc(options, pane_entries);
	show_start_notices(&run);
	loop(&run);
	terminal_close(&run.terminal);
	screen_free(run.screen);
	capture_bar_thread(false);
	if (options->replay || !(run.link_dropped || run.terminal.signal == SIGHUP))
		return 0;
	engine_stop(options->engine);
	return recording_rescue(options->engine, err);
}
