/* What needs no file, and so serves both ttop and a parser. */
#include <ttop/base/text.h>
#include <ttop/debuginfo/scopes.h>

bool path_ends_with(const char *path, const char *file)
{
	size_t path_length = path ? strlen(path) : 0, length;

	while (starts_with(file, "./"))
		file += 2;
	length = strlen(file);
	if (!path || path_length < length || strcmp(path + path_length - length, file) != 0)
		return false;
	return path_length == length || path[path_length - length - 1] == '/';
}

bool scopes_have_copy(const struct scopes *scopes, const struct scope *scope)
{
	vector_for_each(other, scopes)
		if (other->address == scope->address ||
		    other->chain[other->owner] == scope->chain[scope->owner])
			return true;
	return false;
}
