#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/kernel/proc.h>
#include <ttop/process/target_file.h>
#include <ttop/sources/probe_binary.h>
#include <unistd.h>

#include "binaries.h"

#ifdef __x86_64__
#define MULTIARCH "x86_64-linux-gnu"
#else
#define MULTIARCH "aarch64-linux-gnu"
#endif
#define LIBRARY_PATH "/usr/lib/" MULTIARCH ":/usr/lib64:/usr/lib:/usr/local/lib"

bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool binaries_mapped(pid_t pid, struct probe_choices *out)
{
	pid_t thread = proc_live_thread(pid, pid);
	struct mapping_record record;
	struct buffer maps = { 0 };
	bool anonymous = false;
	char *rest = file_read(&maps, 16 * MIB, "/proc/%d/maps", thread) ? NULL : maps.data;

	while (mapping_record_next(&rest, &record)) {
		if (!(record.protection & PROT_EXEC))
			continue;

		char *path = record.inode ? target_mapping_path(thread, &record) : NULL;

		anonymous |= !record.inode && record.path[0] != '[';
		if (record.inode)
			probe_choices_add(out, path ?: record.path, record.path);
		free(path);
	}
	buffer_free(&maps);
	return anonymous;
}

static bool has_inode(const char *path, uint64_t inode)
{
	struct stat status;

	return !stat(path, &status) && status.st_ino == inode;
}

char *probe_binary_reach(pid_t pid, const char *path, uint64_t inode)
{
	struct probe_choices mapped = { 0 };
	char *found = NULL;

	binaries_mapped(pid, &mapped);
	vector_for_each(file, &mapped)
		if (!found && starts_with(file->detail, path) && has_inode(file->text, inode))
			found = xstrdup(file->text);
	probe_choices_free(&mapped);
	return found || !has_inode(path, inode) ? found : xstrdup(path);
}

/* "libc", "c" and "libc.so.6" all name libc.so.6. */
static bool names_file(const char *name, const char *path)
{
	const char *base = path_basename(path);
	size_t length = strlen(name);

	if (strncmp(base, name, length) != 0 && starts_with(base, "lib"))
		base += 3;
	if (strncmp(base, name, length) != 0)
		return false;
	base += length;
	return !*base || *base == ' ' || starts_with(base, ".so");
}

static bool can_hold_code(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) &&
	       (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH) ||
		strstr(path_basename(path), ".so"));
}

static void glob_directories(const char *directories, const char *pattern, struct name_list *out)
{
	char *copy = xstrdup(directories ?: ""), *rest = copy;

	for (char *directory; (directory = strsep(&rest, ":"));) {
		char *full = xasprintf("%s/%s", directory, pattern);
		glob_t found;

		if (*directory == '/' && !glob(full, 0, NULL, &found)) {
			for (size_t i = 0; i < found.gl_pathc; i++)
				if (can_hold_code(found.gl_pathv[i]))
					name_list_add(out, found.gl_pathv[i]);
			globfree(&found);
		}
		free(full);
	}
	free(copy);
}

/* The first file of this name in a list such as PATH. @origin is what $ORIGIN stands for. */
static char *find_in(const char *directories, const char *name, const char *origin)
{
	char *copy = xstrdup(directories ?: ""), *rest = copy, *path = NULL;

	for (char *directory; !path && (directory = strsep(&rest, ":"));) {
		bool from_origin = starts_with(directory, "$ORIGIN");

		path = xasprintf("%.*s%s/%s",
				 from_origin ? (int)(path_basename(origin) - origin) : 0, origin,
				 directory + (from_origin ? strlen("$ORIGIN") : 0), name);
		if (!can_hold_code(path)) {
			free(path);
			path = NULL;
		}
	}
	free(copy);
	return path;
}

char *program_find(const char *name)
{
	return strchr(name, '/') ? xstrdup(name) : find_in(getenv("PATH"), name, "");
}

char *library_find(const char *name, const char *search_path, const char *user)
{
	if (strchr(name, '/'))
		return xstrdup(name);

	char *directories = xasprintf("%s:%s:" LIBRARY_PATH, getenv("LD_LIBRARY_PATH") ?: "",
				      search_path ?: "");
	char *path = find_in(directories, name, user);

	free(directories);
	return path;
}

static char *search(const char *name, const struct id_list *pids)
{
	struct probe_choices mapped = { 0 };
	struct name_list found = { 0 };
	struct stat status;
	char *path = NULL;

	if (!stat(name, &status) && S_ISREG(status.st_mode))
		return xstrdup(name);
	vector_for_each(pid, pids)
		binaries_mapped(*pid, &mapped);
	vector_for_each(mapping, &mapped)
		if (names_file(name, mapping->detail))
			name_list_add(&found, mapping->text);
	if (!found.count)
		glob_directories(getenv("PATH"), name, &found);
	if (!found.count)
		glob_directories(LIBRARY_PATH, "*.so.*", &found);
	vector_for_each(candidate, &found)
		if (!path && (names_file(name, *candidate) || starts_with(*candidate, "/proc/")))
			path = xstrdup(*candidate);
	probe_choices_free(&mapped);
	name_list_free(&found);
	return path;
}

char *binary_find(const char *name, const struct id_list *pids, struct error *err)
{
	char *path = strchr(name, '/') ? xstrdup(name) : search(name, pids), *real;

	if (!path) {
		error_usage(err, "no program or library is named '%s'. Give its path.", name);
		return NULL;
	}
	if (access(path, F_OK)) {
		error_set(err, "cannot open %s: %s", path, strerror(errno));
		free(path);
		return NULL;
	}
	/* A link in /proc leads to a file that its text may not name. */
	real = realpath(path, NULL);
	if (!real || !is_same_file(real, path)) {
		free(real);
		return path;
	}
	free(path);
	return real;
}

void binaries_list(const struct id_list *pids, struct probe_choices *out)
{
	struct probe_choices mapped = { 0 };
	struct name_list found = { 0 };
	size_t own;

	vector_for_each(pid, pids)
		binaries_mapped(*pid, &mapped);
	vector_for_each(mapping, &mapped) {
		bool known = false;

		vector_for_each(choice, out)
			known |= !strcmp(choice->text, mapping->text);
		if (!known)
			probe_choices_add(out, mapping->text, "in the target");
	}
	own = out->count;
	glob_directories(getenv("PATH"), "*", &found);
	glob_directories(LIBRARY_PATH, "*.so.*", &found);
	vector_for_each(path, &found) {
		bool known = false;

		for (size_t i = 0; i < own; i++)
			known |= !strcmp(out->items[i].text, *path);
		if (!known)
			probe_choices_add(out, *path, NULL);
	}
	probe_choices_free(&mapped);
	name_list_free(&found);
}
