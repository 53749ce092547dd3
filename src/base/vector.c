#include <ttop/base/vector.h>

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t bytes;

	*capacity = MAX(MAX(wanted, 8), *capacity + *capacity / 2);
	if (__builtin_mul_overflow(*capacity, item_size, &bytes))
		bytes = PTRDIFF_MAX;
	return xrealloc(items, bytes);
}

bool id_list_has(const struct id_list *list, int id)
{
	vector_for_each(item, list)
		if (*item == id)
			return true;
	return false;
}

void id_list_add(struct id_list *list, int id)
{
	if (!id_list_has(list, id))
		vector_push(list, id);
}

struct id_list id_list_copy(const struct id_list *list)
{
	struct id_list copy = { 0 };

	vector_for_each(item, list)
		vector_push(&copy, *item);
	return copy;
}

int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void name_list_add(struct name_list *list, const char *name)
{
	vector_push(list, xstrdup(name));
}

void name_list_free(struct name_list *list)
{
	vector_for_each(name, list)
		free(*name);
	vector_free(list);
}
