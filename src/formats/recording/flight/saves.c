#include "saves.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/formats/saved_file.h>
#include <unistd.h>

#define TWO_DIGITS "[0-9][0-9]"
#define SIX_DIGITS TWO_DIGITS TWO_DIGITS TWO_DIGITS
#define STAMP_PATTERN "-" TWO_DIGITS SIX_DIGITS "-" SIX_DIGITS "." TWO_DIGITS "[0-9]"
#define REPEAT_MARK "-again"

/* "/x/crash.ttop" gives "/x/crash-20260301-140211.204.ttop". The strings point into the path. */
struct path_parts {
	const char *path, *stem, *extension;
};

static struct path_parts split_path(const char *path)
{
	const char *stem = path_basename(path), *dot = strrchr(stem, '.');

	return (struct path_parts){ path, stem, dot && dot > stem ? dot : stem + strlen(stem) };
}

static char *directory_of(const struct path_parts *parts)
{
	return xasprintf("%.*s.", (int)(parts->stem - parts->path), parts->path);
}

static char *make_path(const struct path_parts *parts, bool is_repeat)
{
	char stamp[SAVED_FILE_STAMP_SIZE];

	return xasprintf("%.*s-%s%s%s", (int)(parts->extension - parts->path), parts->path,
			 saved_file_stamp(stamp), is_repeat ? REPEAT_MARK : "", parts->extension);
}

/* Whether @name is the stem, something that matches @middle_pattern, and the extension. */
static bool is_named(const struct path_parts *parts, const char *name, const char *middle_pattern)
{
	size_t length = strlen(name), stem = parts->extension - parts->stem;
	size_t extension = strlen(parts->extension);

	if (length < stem + extension || strncmp(name, parts->stem, stem) ||
	    strcmp(name + length - extension, parts->extension))
		return false;

	char *middle = xstrndup(name + stem, length - stem - extension);
	bool matches = !fnmatch(middle_pattern, middle, 0);

	free(middle);
	return matches;
}

/* Adds the names that match, oldest first. */
static void list_saves(const struct path_parts *parts, const char *middle_pattern,
		       struct name_list *names)
{
	size_t known = names->count;
	char *path = directory_of(parts);
	DIR *directory = opendir(path);

	for (struct dirent *entry; directory && (entry = readdir(directory));)
		if (is_named(parts, entry->d_name, middle_pattern))
			name_list_add(names, entry->d_name);
	if (directory)
		closedir(directory);
	free(path);
	if (names->count > known)
		qsort(names->items + known, names->count - known, sizeof(char *), compare_names);
}

/* The files of earlier runs count too, or a service that restarts would fill the disk. */
static int make_room(const struct path_parts *parts, int directory_fd, unsigned int most,
		     struct error *err)
{
	struct name_list names = { 0 };
	int result = 0;

	list_saves(parts, STAMP_PATTERN REPEAT_MARK, &names);
	list_saves(parts, STAMP_PATTERN, &names);
	vector_for_each(name, &names)
		if (!result && (size_t)(name - names.items) + most <= names.count &&
		    unlinkat(directory_fd, *name, 0) && errno != ENOENT)
			result = error_set(err, "cannot remove %s to make room: %s. Move it away.",
					   *name, strerror(errno));
	name_list_free(&names);
	return result;
}

int saves_check_place(const char *path, struct error *err)
{
	struct path_parts parts = split_path(path);
	char *directory = directory_of(&parts), *longest = make_path(&parts, true);
	struct stat status;
	int result = 0;

	if (!strcmp(path, "-") || !*parts.stem ||
	    (!stat(path, &status) && !S_ISREG(status.st_mode)))
		result = error_usage(err,
				     "--last names its files after the one of -w, and '%s' is no "
				     "regular file. Give one like /var/tmp/crash.ttop.",
				     path);
	else if (faccessat(AT_FDCWD, directory, R_OK | W_OK | X_OK, AT_EACCESS) ||
		 (lstat(longest, &status) && errno == ENAMETOOLONG))
		result = output_explain(err, path, errno);
	free(directory);
	free(longest);
	return result;
}

static int write_file(const struct path_parts *parts, const char *path,
		      const struct buffer *contents, unsigned int most, struct error *err)
{
	struct saved_file file;

	if (saved_file_begin(&file, path, false, err))
		return -1;
	/* No older file goes before the new one is written. */
	if (file_write_all(file.output.fd, contents->data, contents->length))
		output_explain(err, path, errno);
	else if (!make_room(parts, file.directory_fd, most, err))
		return saved_file_commit(&file, err);
	saved_file_discard(&file);
	return -1;
}

char *saves_add(const char *path, const struct buffer *contents, bool is_repeat, unsigned int most,
		struct error *err)
{
	struct path_parts parts = split_path(path);

	/* Saves from a replay can follow each other faster than their names tell apart. */
	usleep(NS_PER_MS / NS_PER_US);

	char *new_path = make_path(&parts, is_repeat);

	if (!write_file(&parts, new_path, contents, most, err))
		return new_path;
	free(new_path);
	return NULL;
}
