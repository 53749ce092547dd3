#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/base/thread.h>
#include <ttop/process/console.h>
#include <unistd.h>

#define KEPT_BYTES (256 * KIB)

struct console {
	int master_fd, command_fd, wake_fd, end_fd;
	pthread_t thread;
	pthread_mutex_t lock;
	uint64_t written;
	char kept[KEPT_BYTES];
};

static void *drain(void *context)
{
	struct console *console = context;
	struct pollfd fds[] = { { console->master_fd, POLLIN, 0 }, { console->end_fd, POLLIN, 0 } };

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[1].revents) {
		pthread_mutex_lock(&console->lock);

		size_t at = console->written % KEPT_BYTES;
		ssize_t got = read(console->master_fd, console->kept + at, KEPT_BYTES - at);

		console->written += MAX(got, 0);
		pthread_mutex_unlock(&console->lock);
		if (got > 0)
			eventfd_write(console->wake_fd, 1);
		else if (!got || errno != EAGAIN)
			poll(&fds[1], 1, 100); /* the command has hung the terminal up */
	}
	return NULL;
}

static void close_fds(struct console *console)
{
	file_close(&console->master_fd);
	file_close(&console->command_fd);
	file_close(&console->wake_fd);
	file_close(&console->end_fd);
}

struct console *console_alloc(struct error *err)
{
	struct console *console = xnew(struct console);
	struct winsize size = { .ws_row = 24, .ws_col = 80 };

	console->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	console->end_fd = eventfd(0, EFD_CLOEXEC);
	console->master_fd = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	console->command_fd = -1;
	if (console->master_fd >= 0 && !unlockpt(console->master_fd))
		console->command_fd =
			ioctl(console->master_fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (console->command_fd < 0 || console->wake_fd < 0 || console->end_fd < 0) {
		error_set(err, "cannot make a terminal for the command: %s. Use -b to go without.",
			  errno_text(errno));
		close_fds(console);
		free(console);
		return NULL;
	}
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	console_resize(console, size.ws_col, size.ws_row);
	pthread_mutex_init(&console->lock, NULL);
	console->thread = thread_spawn("ttop-console", drain, console);
	return console;
}

void console_free(struct console *console)
{
	if (!console)
		return;
	eventfd_write(console->end_fd, 1);
	pthread_join(console->thread, NULL);
	close_fds(console);
	free(console);
}

int console_command_fd(const struct console *console)
{
	return console->command_fd;
}

int console_wake_fd(const struct console *console)
{
	return console->wake_fd;
}

void console_resize(struct console *console, int columns, int rows)
{
	ioctl(console->master_fd, TIOCSWINSZ,
	      &(struct winsize){ .ws_row = (uint16_t)rows, .ws_col = (uint16_t)columns });
}

void console_type(struct console *console, const void *bytes, size_t length)
{
	for (ssize_t written; length && (written = write(console->master_fd, bytes, length)) > 0;) {
		bytes = (const char *)bytes + written;
		length -= written;
	}
}

void console_read(struct console *console, uint64_t *position, struct buffer *out)
{
	eventfd_read(console->wake_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&console->lock);
	if (console->written - *position > KEPT_BYTES)
		*position = console->written - KEPT_BYTES;
	while (*position < console->written) {
		size_t at = *position % KEPT_BYTES;
		size_t length = MIN(KEPT_BYTES - at, console->written - *position);

		buffer_add(out, console->kept + at, length);
		*position += length;
	}
	pthread_mutex_unlock(&console->lock);
}
