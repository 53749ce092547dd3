/* Finding programs and libraries by name. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <unistd.h>

#include "resolver.h"

#ifdef __x86_64__
#define MULTIARCH "x86_64-linux-gnu"
#else
#define MULTIARCH "aarch64-linux-gnu"
#endif
#define LIBRARY_PATH "/usr/lib/" MULTIARCH ":/usr/lib64:/usr/lib:/usr/local/lib"

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* The plainest path to a mapped file: in a container, or after an upgrade, its own is another's. */
static char *reach_mapping(pid_t pid, const char *range, const char *path)
{
	char *link = xasprintf("/proc/%d/map_files/%s", pid, range);
	char *rooted = xasprintf("/proc/%d/root%s", pid, path);
	char *best = xstrdup(is_same_file(link, path) || access(link, F_OK) ? path :
			     is_same_file(link, rooted)			    ? rooted :
									      link);

	free(link);
	free(rooted);
	return best;
}

/* Adds each executable mapping's reachable path, and its own path as the detail. */
static void list_mapped(pid_t pid, struct probe_choices *out)
{
	struct buffer maps = { 0 };
	char *rest;

	if (file_read(&maps, 16 * MIB, "/proc/%d/maps", pid))
		buffer_clear(&maps);
	buffer_text(&maps);
	rest = maps.data;
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *path = strchr(line, '/'), *end, range[40], *reached;
		unsigned long start = strtoul(line, &end, 16);
		unsigned long stop = *end == '-' ? strtoul(end + 1, &end, 16) : 0;

		if (!path || !stop || strlen(end) < 4 || end[3] != 'x')
			continue;
		snprintf(range, sizeof(range), "%lx-%lx", start, stop);
		reached = reach_mapping(pid, range, path);
		probe_choices_add(out, reached, path);
		free(reached);
	}
	buffer_free(&maps);
}

/* "libc", "c" and "libc.so.6" all name libc.so.6. */
static bool names_file(const char *name, const char *path)
{
	const char *base = path_basename(path);
	size_t length = strlen(name);

	if (strncmp(base, name, length) != 0 && !strncmp(base, "lib", 3))
		base += 3;
	if (strncmp(base, name, length) != 0)
		return false;
	base += length;
	return !*base || *base == ' ' || !strncmp(base, ".so", 3);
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

static char *search(const char *name, const struct id_list *pids)
{
	struct probe_choices mapped = { 0 };
	struct name_list found = { 0 };
	struct stat status;
	char *path = NULL;

	if (!stat(name, &status) && S_ISREG(status.st_mode))
		return xstrdup(name);
	vector_for_each(pid, pids)
		list_mapped(*pid, &mapped);
	vector_for_each(mapping, &mapped)
		if (names_file(name, mapping->detail))
			name_list_add(&found, mapping->text);
	if (!found.count)
		glob_directories(getenv("PATH"), name, &found);
	if (!found.count)
		glob_directories(LIBRARY_PATH, "*.so.*", &found);
	vector_for_each(candidate, &found)
		if (!path && (names_file(name, *candidate) || !strncmp(*candidate, "/proc/", 6)))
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
		list_mapped(*pid, &mapped);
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
