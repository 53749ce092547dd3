/* Asks the package manager's files whom a program or library belongs to. It runs no program. */
#include "view.h"
#include <dirent.h>
#include <fcntl.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/base/text.h>
#include <ttop/process/target_file.h>

#define DPKG_LISTS "/var/lib/dpkg/info"
#define APK_DATABASE "/lib/apk/db/installed"
#define LIST_MAX (64 * MIB)
#define PACKAGES_MAX 200000

/* The advice is a command to copy, so the name must mean nothing to a shell. */
static size_t name_length(const char *name)
{
	return *name == '-' ? 0 :
			      strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
					   "0123456789+-._");
}

/* Where /bin is a link to /usr/bin, a package may list either. */
static const char *without_usr(const char *path)
{
	return starts_with(path, "/usr/") ? path + strlen("/usr") : path;
}

static bool lists_file(struct buffer *list, const char *object)
{
	for (char *rest = list->data, *line; (line = strsep(&rest, "\n"));)
		if (!strcmp(without_usr(line), without_usr(object)))
			return true;
	return false;
}

/* Each package has a file NAME.list or NAME:ARCHITECTURE.list. */
static void ask_dpkg(int root, const char *object, struct buffer *package, struct buffer *advice)
{
	int found = target_file_find_below(root, DPKG_LISTS);
	int fd = found < 0 ? -1 : openat(found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *lists = fd < 0 ? NULL : fdopendir(fd);
	struct buffer list = { 0 };
	const struct dirent *entry;

	for (size_t i = 0;
	     lists && !package->length && i < PACKAGES_MAX && (entry = readdir(lists)); i++) {
		const char *name = entry->d_name, *suffix = strrchr(name, '.');

		if (!suffix || strcmp(suffix, ".list"))
			continue;

		char *path = xasprintf(DPKG_LISTS "/%s", name);

		if (!target_file_read_below(&list, LIST_MAX, root, path) &&
		    lists_file(&list, object))
			buffer_add(package, name, MIN(name_length(name), (size_t)(suffix - name)));
		free(path);
	}
	if (package->length)
		buffer_printf(advice, "apt install %s-dbgsym (from the debug archive) or %s-dbg",
			      buffer_text(package), buffer_text(package));
	if (lists)
		closedir(lists);
	file_close(&found);
	buffer_free(&list);
}

/* Lines give a package (P), what it is built from (o), a directory (F) and a file in that (R). */
static void ask_apk(int root, const char *object, struct buffer *package, struct buffer *advice)
{
	const char *name = "", *origin = "", *base = path_basename(object);
	char *directory = xstrndup(object + 1, MAX(base - object - 2, 0));
	struct buffer database = { 0 };
	bool is_in_directory = false;

	target_file_read_below(&database, LIST_MAX, root, APK_DATABASE);
	for (char *rest = database.data, *line; !package->length && (line = strsep(&rest, "\n"));) {
		if (starts_with(line, "P:")) {
			name = origin = line + 2;
		} else if (starts_with(line, "o:")) {
			origin = line + 2;
		} else if (starts_with(line, "F:")) {
			is_in_directory = !strcmp(line + 2, directory);
		} else if (is_in_directory && starts_with(line, "R:") && !strcmp(line + 2, base)) {
			buffer_add(package, name, name_length(name));
			buffer_printf(advice, "apk add %.*s-dbg", (int)name_length(origin), origin);
			break;
		}
	}
	buffer_free(&database);
	free(directory);
}

/* Only rpm can read its database. */
static void advise_rpm(int root, const char *object, struct buffer *advice)
{
	int found = target_file_find_below(root, "/var/lib/rpm");

	if (found >= 0) {
		buffer_add_text(advice, "dnf debuginfo-install $(rpm -qf ");
		escape_argument(advice, object, strlen(object));
		buffer_add_char(advice, ')');
	}
	file_close(&found);
}

void frame_find_package(const struct frame_query *query, struct buffer *package,
			struct buffer *advice)
{
	struct target_view view;

	if (target_view_enter(&view, query)) {
		const char *object = target_view_path(&view, query->line.frame->location->object);

		ask_dpkg(view.root, object, package, advice);
		if (!advice->length)
			ask_apk(view.root, object, package, advice);
		if (!advice->length)
			advise_rpm(view.root, object, advice);
	}
	target_view_free(&view);
}
