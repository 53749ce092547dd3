#include <fnmatch.h>
#include <stdio.h>
#include <ttop/base/text.h>

bool matches_any(const char *text, const char *globs)
{
	for (size_t length; *globs; globs += length + (globs[length] == ' ')) {
		char glob[64];

		length = strcspn(globs, " ");
		if (*globs != *text && !strchr("*?[", *globs))
			continue;
		snprintf(glob, sizeof(glob), "%.*s", (int)length, globs);
		if (!fnmatch(glob, text, 0))
			return true;
	}
	return false;
}
