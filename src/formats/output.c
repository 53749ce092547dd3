#include <errno.h>
#include <fcntl.h>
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

int output_open(struct output *output, const char *path, struct error *err)
{
	const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;

	*output = (struct output){ .fd = STDOUT_FILENO, .name = "to standard output" };
	if (!path || !strcmp(path, "-"))
		return 0;
	output->name = path;
	output->fd = open(path, flags | O_CREAT | O_EXCL, 0600);
	if (output->fd >= 0)
		output_give_to_user(output->fd);
	else if (errno == EEXIST)
		/* O_CREAT, so that the kernel's guards for shared directories apply. */
		output->fd = open(path, flags | O_CREAT | O_TRUNC, 0600);
	return output->fd < 0 ? output_explain(err, path, errno) : 0;
}

int output_flush(struct output *output, struct error *err)
{
	size_t length = output->pending.length;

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
