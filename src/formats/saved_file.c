#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/formats/saved_file.h>
#include <unistd.h>

const char *saved_file_stamp(char stamp[SAVED_FILE_STAMP_SIZE])
{
	uint64_t now_ns = wall_ns();
	struct tm utc;
	size_t length = strftime(stamp, SAVED_FILE_STAMP_SIZE, "%Y%m%d-%H%M%S",
				 gmtime_r(&(time_t){ (time_t)(now_ns / NS_PER_S) }, &utc));

	snprintf(stamp + length, SAVED_FILE_STAMP_SIZE - length, ".%03u",
		 (unsigned int)(now_ns / NS_PER_MS % 1000));
	return stamp;
}

static int refuse_existing(const struct saved_file *file, struct error *err)
{
	error_set(err, "%s exists. Choose another name.", file->path);
	errno = EEXIST;
	return -1;
}

/* A link is replaced, never followed. A device or directory is not a file to replace. */
static int check_place(const struct saved_file *file, struct error *err)
{
	const char *name = path_basename(file->path);
	struct stat status;

	if (!*name)
		return output_explain(err, file->path, EISDIR);
	if (fstatat(file->directory_fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : output_explain(err, file->path, errno);
	if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
		errno = EINVAL;
		return error_set(err, "%s is not a regular file. Choose another name.", file->path);
	}
	return file->replace ? 0 : refuse_existing(file, err);
}

/* A file without a name cannot be left behind by a kill, but not all file systems have them. */
static int create_temporary(struct saved_file *file, struct error *err)
{
	const int flags = O_WRONLY | O_CLOEXEC;

	snprintf(file->temporary_name, sizeof(file->temporary_name), ".ttop-%d-%" PRIx64, getpid(),
		 monotonic_ns());
	if (!access("/proc/self/fd", F_OK))
		file->output.fd = openat(file->directory_fd, ".", flags | O_TMPFILE, 0600);
	if (file->output.fd < 0) {
		file->output.fd = openat(file->directory_fd, file->temporary_name,
					 flags | O_CREAT | O_EXCL, 0600);
		file->is_named = file->output.fd >= 0;
	}
	if (file->output.fd < 0)
		return output_explain(err, file->path, errno);
	fchmod(file->output.fd, 0600);
	return 0;
}

int saved_file_begin(struct saved_file *file, const char *path, bool replace, struct error *err)
{
	char *directory = xasprintf("%.*s.", (int)(path_basename(path) - path), path);

	*file = (struct saved_file){ .output.fd = -1, .path = xstrdup(path), .replace = replace };
	file->output.name = file->path;
	file->directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	int result = file->directory_fd < 0 ? output_explain(err, path, errno) : 0;

	free(directory);
	if (!result && !check_place(file, err) && !create_temporary(file, err))
		return 0;
	saved_file_discard(file);
	return -1;
}

static int put_in_place(struct saved_file *file)
{
	const char *from = file->temporary_name, *to = path_basename(file->path);
	int directory = file->directory_fd;
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->output.fd);
	if (!file->is_named && linkat(AT_FDCWD, link, directory, from, AT_SYMLINK_FOLLOW))
		return -1;
	file->is_named = true;
	/* The owner is set last, since only with privileges can a file of another's be linked. */
	output_give_to_user(file->output.fd);
	if (!renameat2(directory, from, directory, to, file->replace ? 0 : RENAME_NOREPLACE))
		return 0;
	/* NFS has no RENAME_NOREPLACE, but a new link does not replace either. */
	return errno == EINVAL ? linkat(directory, from, directory, to, 0) : -1;
}

int saved_file_commit(struct saved_file *file, struct error *err)
{
	int result = output_flush(&file->output, err);

	if (!result && (fsync(file->output.fd) || put_in_place(file)))
		result = errno == EEXIST ? refuse_existing(file, err) :
					   output_explain(err, file->path, errno);
	saved_file_discard(file);
	return result;
}

void saved_file_discard(struct saved_file *file)
{
	int cause = errno;

	if (file->is_named)
		unlinkat(file->directory_fd, file->temporary_name, 0);
	output_close(&file->output);
	file_close(&file->directory_fd);
	free(file->path);
	file->path = NULL;
	file->is_named = false;
	errno = cause;
}
