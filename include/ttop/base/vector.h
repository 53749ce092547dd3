/* Growable arrays. A zeroed one is empty; growing moves the items. */
#pragma once

#include <string.h>
#include <sys/types.h>
#include <ttop/base/memory.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declared names */
#define VECTOR_FIELDS(type) \
	type *items;        \
	size_t count, capacity
#define VECTOR(type)                 \
	struct {                     \
		VECTOR_FIELDS(type); \
	}

#define vector_for_each(item, vector)                              \
	for (__typeof__(*(vector)->items) *item = (vector)->items; \
	     item && item < (vector)->items + (vector)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) ALLOCATES;

#define vector_reserve(vector, wanted)                                                      \
	((void)((wanted) > (vector)->capacity || !(vector)->items ?                         \
			(vector)->items = vector_grow((vector)->items, &(vector)->capacity, \
						      (wanted), sizeof(*(vector)->items)) : \
			NULL))

#define vector_push(vector, ...)                                      \
	do {                                                          \
		__typeof__(*(vector)->items) pushed_ = (__VA_ARGS__); \
		vector_reserve(vector, (vector)->count + 1);          \
		(vector)->items[(vector)->count++] = pushed_;         \
	} while (0)

/* Removes @n items from @index on, keeping the order of the rest. */
#define vector_remove(vector, index, n)                                                      \
	do {                                                                                 \
		size_t at_ = (index), gone_ = (n);                                           \
		if (gone_)                                                                   \
			memmove((vector)->items + at_, (vector)->items + at_ + gone_,        \
				((vector)->count - at_ - gone_) * sizeof(*(vector)->items)); \
		(vector)->count -= gone_;                                                    \
	} while (0)

#define vector_sort(vector, compare)                                                      \
	do {                                                                              \
		if ((vector)->count > 1)                                                  \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

#define vector_free(vector) \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* Process, thread or CPU numbers. */
struct id_list {
	VECTOR_FIELDS(int);
};

bool id_list_has(const struct id_list *list, int id);
/* Adds @id unless it is there. */
void id_list_add(struct id_list *list, int id);
struct id_list id_list_copy(const struct id_list *list);
/* For vector_sort() and bsearch(). */
int compare_ids(const void *a, const void *b);

/* Owns its strings. */
struct name_list {
	VECTOR_FIELDS(char *);
};

void name_list_add(struct name_list *list, const char *name);
/* For vector_sort(). */
int compare_names(const void *a, const void *b);
void name_list_free(struct name_list *list);
