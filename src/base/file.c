#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ttop/base/file.h>
#include <unistd.h>

static int read_to_end(int fd, struct buffer *out, size_t limit)
{
	while (out->length < limit) {
		size_t wanted = MIN(limit - out->length, MAX(4 * KIB, out->length));
		ssize_t got = read(fd, buffer_reserve(out, wanted), wanted);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return (int)got;
		out->length += got;
	}
	return 0;
}

__attribute__((format(printf, 3, 0))) static int read_named(struct buffer *out, size_t limit,
							    const char *path_format, va_list args)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), path_format, args);
	buffer_clear(out);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int result = fd < 0 ? -1 : read_to_end(fd, out, limit), cause = errno;

	file_close(&fd);
	buffer_text(out);
	errno = cause;
	return result;
}

int file_read(struct buffer *out, size_t limit, const char *path_format, ...)
{
	va_list args;

	va_start(args, path_format);
	int result = read_named(out, limit, path_format, args);

	va_end(args);
	return result;
}

int file_read_line(struct buffer *out, size_t limit, const char *path_format, ...)
{
	va_list args;

	va_start(args, path_format);
	int result = read_named(out, limit, path_format, args);

	va_end(args);
	out->length = strcspn(out->data, "\n");
	buffer_text(out);
	return result;
}

int file_read_number(const char *path, long *number)
{
	struct buffer text = { 0 };
	int result = file_read(&text, 64, "%s", path);

	if (!result)
		*number = strtol(text.data, NULL, 10);
	buffer_free(&text);
	return result;
}

ssize_t file_read_unless_stopped(int fd, int stop_fd, void *out, size_t size)
{
	struct pollfd waits[] = { { fd, POLLIN }, { stop_fd, POLLIN } };
	ssize_t got;

	do {
		got = poll(waits, ARRAY_SIZE(waits), -1);
		if (got > 0)
			got = waits[1].revents ? 0 : read(fd, out, size);
	} while (got < 0 && (errno == EINTR || errno == EAGAIN));
	return got;
}

int file_write_all(int fd, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write(fd, (const char *)data + done, length - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

void file_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
