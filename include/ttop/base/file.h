/* Small file chores. Each returns -1 and leaves errno set on failure. */
#pragma once

#include <sys/types.h>
#include <ttop/base/buffer.h>

/* Replaces @out with at most @limit bytes of the file, and ends them with a NUL. */
int file_read(struct buffer *out, size_t limit, const char *path_format, ...) PRINTF_LIKE(3);
/* The same, cut before the first newline. */
int file_read_line(struct buffer *out, size_t limit, const char *path_format, ...) PRINTF_LIKE(3);
/* A file that holds one decimal number, such as a sysctl. */
int file_read_number(const char *path, long *number);
/* One read() that waits for input, but gives 0 at once if @stop_fd is readable. That may be -1. */
ssize_t file_read_unless_stopped(int fd, int stop_fd, void *out, size_t size);
int file_write_all(int fd, const void *data, size_t length);
/* Closes *@fd unless it is negative, and sets it to -1. */
void file_close(int *fd);
/* What follows the last slash. */
const char *path_basename(const char *path);
