/* Makes syscalls through many functions of the C library. A failing access() names each step. */
#include <assert.h>
#include <dirent.h>
#include <ftw.h>
#include <glob.h>
#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define STEP(name) static __attribute__((noinline)) void name(const char *directory)

STEP(files)
{
	FILE *file = fopen("/etc/passwd", "r"), *temporary = tmpfile();
	char *line = NULL, word[64];
	size_t size;

	setvbuf(temporary, NULL, _IONBF, 0);
	while (getline(&line, &size, file) > 0)
		fprintf(temporary, "%zu %f %s", size, 1.5, line);
	rewind(temporary);
	fscanf(temporary, "%63s", word);
	fclose(file);
	fclose(temporary);
}

static int visit(const char *path, const struct stat *status, int type)
{
	return access(path, R_OK) > 0;
}

STEP(directories)
{
	struct dirent **entries;
	glob_t found;

	(void)scandir(directory, &entries, NULL, alphasort);
	glob("/etc/pass*", 0, NULL, &found);
	realpath(directory, NULL);
	ftw(directory, visit, 4);
}

STEP(names)
{
	struct addrinfo *found;

	getpwnam("root");
	getgrgid(0);
	(void)getaddrinfo("127.0.0.1", "http", &(struct addrinfo){ .ai_flags = AI_NUMERICHOST },
			  &found);
}

STEP(times)
{
	localtime(&(time_t){ 0 });
	usleep(1);
}

STEP(memory)
{
	void *volatile block = malloc(1 << 20);

	block = realloc(block, 1 << 24);
	free(block);
}

static int compare(const void *left, const void *right)
{
	return getppid() ? *(const int *)left - *(const int *)right : 0;
}

STEP(sorting)
{
	qsort((int[]){ 5, 3, 9, 1, 7, 2 }, 6, sizeof(int), compare);
}

/* None of the functions on this way returns. */
STEP(failing)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	assert(!directory);
}

#define RUN(name) (access("/absent/next/" #name, F_OK), name(argv[1]))

int main(int argc, char **argv)
{
	RUN(files);
	RUN(directories);
	RUN(names);
	RUN(times);
	RUN(memory);
	RUN(sorting);
	RUN(failing);
	return 0;
}
