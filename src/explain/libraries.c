#include <fnmatch.h>
#include <ttop/base/file.h>
#include <ttop/explain/libraries.h>

#define MAX_TRIES_BYTES (16 * KIB)

static bool is_library(const char *name)
{
	return strstr(name, ".so") &&
	       (!fnmatch("*.so", name, 0) || !fnmatch("*.so.[0-9]*", name, 0));
}

/* The loader tries these below each directory. They would crowd out the directories themselves. */
static bool is_for_processor(const char *path)
{
	static const char *const names[] = { "/glibc-hwcaps/", "/tls/",	    "/x86_64/", "/haswell/",
					     "/avx512_1/",     "/aarch64/", "/atomics/" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strstr(path, names[i]))
			return true;
	return false;
}

void library_searches_note(struct library_searches *searches, pid_t pid, const char *path,
			   bool found)
{
	struct library_search *search = &searches->of_process[(unsigned int)pid % LIBRARY_SEARCHES];
	const char *name = path_basename(path);

	if (!is_library(name))
		return;

	bool goes_on = search->pid == pid && search->tries.length &&
		       !strcmp(path_basename(search->tries.data), name);

	if (found == goes_on)
		buffer_clear(&search->tries);
	if (found || search->tries.length > MAX_TRIES_BYTES)
		return;
	search->pid = pid;
	if (!is_for_processor(path))
		buffer_add(&search->tries, path, strlen(path) + 1);
}

const struct string *library_searches_take(struct library_searches *searches, pid_t pid)
{
	struct library_search *search = &searches->of_process[(unsigned int)pid % LIBRARY_SEARCHES];

	if (search->pid != pid || !search->tries.length)
		return NULL;
	search->pid = 0;
	return string_alloc(search->tries.data, search->tries.length);
}

void library_searches_free(struct library_searches *searches)
{
	for (size_t i = 0; i < LIBRARY_SEARCHES; i++)
		buffer_free(&searches->of_process[i].tries);
}
