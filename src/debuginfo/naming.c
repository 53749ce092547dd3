#include <ttop/base/memory.h>
#include <ttop/debuginfo/naming.h>

char *name_copy(const char *text)
{
	return text && *text ? xstrndup(text, NAME_LENGTH_MAX) : NULL;
}

void naming_add(struct naming *naming, const char *symbol, const char *file, uint32_t line)
{
	if (naming->count < NAMES_MAX)
		naming->names[naming->count++] =
			(struct location_name){ name_copy(symbol), name_copy(file), line };
}

void naming_free(struct naming *naming)
{
	for (size_t i = 0; i < naming->count; i++) {
		free((char *)naming->names[i].symbol);
		free((char *)naming->names[i].file);
	}
	naming->count = 0;
}
