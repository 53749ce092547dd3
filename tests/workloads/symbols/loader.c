/* Loads each library, calls its run() and unloads it, so that the next one takes its place. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		int (*run)(void) = library ? dlsym(library, "run") : NULL;

		if (!run) {
			fprintf(stderr, "%s\n", dlerror());
			return 1;
		}
		run();
		dlclose(library);
	}
	return 0;
}
