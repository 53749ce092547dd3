#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/formats/output.h>
#include <unistd.h>

#define SPILL_BYTES (128 * KIB)

void output_give_to_user(int fd)
{
	const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");
	struct error ignored;
	uint64_t uid, gid;

	if (geteuid() || !uid_text || !gid_text ||
	    parse_number(uid_text, 0, UINT32_MAX - 1, &uid, &ignored) ||
	    parse_number(gid_text, 0, UINT32_MAX - 1, &gid, &ignored))
		return;
	/* Some file systems have no owners; the file is still good. */
	if (fchown(fd, (uid_t)uid, (gid_t)gid))
		return;
}

int output_explain(struct error *err, const char *name, int cause)
{
	bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;

	error_set(err, "cannot write %s: %s. %s.", name, errno_text(cause),
		  full ? "Free some space, or choose another place" : "Choose another file");
	errno = cause;
	return -1;
}

static int open_file(struct output *output, struct error *err)
{
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;

	output->fd = open(output->name, flags | O_EXCL, 0600);
	output->is_new = output->fd >= 0;
	if (output->is_new)
		output_give_to_user(output->fd);
	else if (errno == EEXIST)
		/* Still with O_CREAT, so that the kernel's guards for shared directories apply. */
		output->fd = open(output->name, flags, 0600);
	return output->fd < 0 ? output_explain(err, output->name, errno) : 0;
}

int output_open_moving(struct output *output, const char *path, const char *old_path,
		       struct error *err)
{
	struct stat status;

	*output = (struct output){ .fd = STDOUT_FILENO, .name = "to standard output" };
	if (!path || !strcmp(path, "-"))
		return 0;
	*output = (struct output){ .fd = -1, .name = path, .is_untouched = true };
	if (!old_path || lstat(path, &status) || !S_ISREG(status.st_mode))
		return open_file(output, err);
	output->old_path = old_path;
	return 0;
}

int output_open(struct output *output, const char *path, struct error *err)
{
	return output_open_moving(output, path, NULL, err);
}

int output_begin(struct output *output, struct error *err)
{
	struct stat status;

	if (!output->is_untouched)
		return 0;
	output->is_untouched = false;
	if (output->old_path && rename(output->name, output->old_path) && errno != ENOENT)
		return error_set(err, "cannot rename %s to %s: %s. Give -o another file.",
				 output->name, output->old_path, errno_text(errno));
	if (output->old_path && open_file(output, err))
		return -1;
	/* ext4 writes all of a truncated file to the disk when it is closed. */
	if (!fstat(output->fd, &status) && S_ISREG(status.st_mode) && !status.st_size)
		return 0;
	/* A pipe or a device has nothing to truncate, and answers EINVAL. */
	if (ftruncate(output->fd, 0) && errno != EINVAL)
		return output_explain(err, output->name, errno);
	return 0;
}

int output_flush(struct output *output, struct error *err)
{
	size_t length = output->pending.length;

	if (output_begin(output, err))
		return -1;
	buffer_clear(&output->pending);
	if (!length || !file_write_all(output->fd, output->pending.data, length))
		return 0;
	output->reader_left = errno == EPIPE;
	return output_explain(err, output->name, errno);
}

int output_spill(struct output *output, struct error *err)
{
	return output->pending.length < SPILL_BYTES ? 0 : output_flush(output, err);
}

void output_close(struct output *output)
{
	if (output->is_untouched && output->is_new)
		unlink(output->name);
	output->is_untouched = false;
	if (output->fd > STDERR_FILENO)
		file_close(&output->fd);
	buffer_free(&output->pending);
}

int output_finish(struct output *output, struct error *err)
{
	int result = output_flush(output, err) && !output->reader_left ? -1 : 0;

	output_close(output);
	return result;
}
