/* Finds the source file of a line. */
#include "view.h"
#include <errno.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/process/target_file.h>

#define SOURCE_MAX (4 * MIB)
#define COMMAND_LINE_MAX (128 * KIB)
#define CLASS_PATHS_MAX 64
/* Gradle's classes lie in build/classes/java/main. */
#define LEVELS_ABOVE_CLASSES 4

struct search {
	struct target_view view;
	struct buffer *path, *text;
	/* For Java. */
	const char *file;
	char *package, *package_path;
};

/* Frees @path. A file with a NUL is no source. */
static bool try_path(struct search *search, char *path)
{
	const struct buffer *directory = &search->view.directory;
	char *whole = *path == '/'	? xstrdup(path) :
		      directory->length ? xasprintf("%s/%s", directory->data, path) :
					  NULL;
	bool failed = !whole ||
		      target_file_read_below(search->text, SOURCE_MAX, search->view.root, whole);
	bool refused = whole && failed && errno == EACCES && !search->file;
	bool found = !failed && search->text->length &&
		     !memchr(search->text->data, '\0', search->text->length) &&
		     (!search->package || strstr(search->text->data, search->package));

	if (found || refused)
		buffer_add_text(search->path, whole);
	if (!found)
		buffer_clear(search->text);
	free(whole);
	free(path);
	return found;
}

/* @start is a directory of classes, a jar or a source file. Sources lie in it or beside it. */
static bool try_java_near(struct search *search, const char *start)
{
	static const char *const trees[] = { "", "/src", "/src/main/java", "/src/test/java" };
	const char *directory = *start == '/' ? "" : buffer_text(&search->view.directory);
	char *base = xasprintf("%s%s%s", directory, *start && *directory ? "/" : "", start);
	bool found = false;

	for (int level = 0; !found && *base == '/' && level <= LEVELS_ABOVE_CLASSES; level++) {
		for (size_t i = 0; !found && i < ARRAY_SIZE(trees); i++)
			found = try_path(search, xasprintf("%s%s/%s%s", base, trees[i],
							   search->package_path, search->file));
		/* javac does not insist on a directory for each package. */
		found = found || try_path(search, xasprintf("%s/%s", base, search->file));
		*strrchr(base, '/') = '\0';
	}
	free(base);
	return found;
}

static bool names_class_path(const char *option, const char *word)
{
	const char *dot = strrchr(word, '.');

	return !strcmp(option, "-cp") || !strcmp(option, "-classpath") ||
	       !strcmp(option, "--class-path") || !strcmp(option, "-jar") ||
	       (dot && !strcmp(dot, ".java"));
}

static bool try_class_path(struct search *search, struct buffer *words)
{
	const char *option = "";
	size_t tried = 0;

	for (char *word = words->data, *next; word && word < words->data + words->length;
	     option = word, word = next) {
		next = word + strlen(word) + 1;
		if (!names_class_path(option, word))
			continue;
		for (char *rest = word, *entry; (entry = strsep(&rest, ":"));)
			if (tried++ < CLASS_PATHS_MAX &&
			    try_java_near(search, strcmp(entry, ".") ? entry : ""))
				return true;
	}
	return false;
}

/* A class knows only the name of its file. Its package gives the directories. */
static void find_java(struct search *search, const struct frame_query *query)
{
	const char *symbol = query->line.name->symbol ?: "", *method = strrchr(symbol, '.');
	const char *class = method ? memrchr(symbol, '.', method - symbol) : NULL;
	const struct task *task = query->task;
	struct buffer words = { 0 };

	search->file = path_basename(query->line.name->file);
	search->package = class ? xasprintf("package %.*s", (int)(class - symbol), symbol) : NULL;
	search->package_path = xstrndup(symbol, class ? class - symbol + 1 : 0);
	for (char *dot = search->package_path; (dot = strchr(dot, '.'));)
		*dot = '/';
	if (task && task->command_line)
		buffer_add(&words, task->command_line->text, task->command_line->length);
	else if (task && !query->recorded)
		file_read(&words, COMMAND_LINE_MAX, "/proc/%d/cmdline", task->pid);
	buffer_text(&words);
	if (!try_class_path(search, &words))
		try_java_near(search, "");
	buffer_free(&words);
	free(search->package);
	free(search->package_path);
}

void frame_read_source(const struct frame_query *query, struct buffer *path, struct buffer *text)
{
	struct search search = { .path = path, .text = text };

	if (!target_view_enter(&search.view, query))
		;
	else if (query->line.frame->location->language == LANGUAGE_JAVA)
		find_java(&search, query);
	else
		try_path(&search, xstrdup(query->line.name->file));
	target_view_free(&search.view);
}
