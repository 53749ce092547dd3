/*
 * To be copied and made set-user-ID or the like. It fails to open /absent/WORD for each argument,
 * but at "fork" a child takes over the rest, at "four" as many do, at "exec" a new image does, at
 * "wait" it says "ready" and reads a line, and at "touch" it takes a page fault.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) int look_for(const char *word)
{
	char path[64];

	snprintf(path, sizeof(path), "/absent/%s", word);
	return open(path, O_RDONLY) + getppid();
}

__attribute__((noinline)) void touch(void)
{
	*(volatile char *)mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

int main(int argc, char **argv)
{
	char newline;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "fork")) {
			if (fork())
				return wait(NULL) < 0;
		} else if (!strcmp(argv[i], "four")) {
			int born = 0;

			for (; born < 4 && fork(); born++)
				usleep(300);
			if (born < 4)
				continue;
			while (wait(NULL) > 0)
				;
			return 0;
		} else if (!strcmp(argv[i], "exec")) {
			argv[i] = argv[0];
			execv(argv[0], argv + i);
		} else if (!strcmp(argv[i], "wait")) {
			if (write(1, "ready\n", 6) < 0 || read(0, &newline, 1) < 0)
				return 1;
		} else if (!strcmp(argv[i], "touch")) {
			touch();
		} else {
			look_for(argv[i]);
		}
	}
	return 0;
}
