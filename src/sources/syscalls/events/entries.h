/* What was recorded of a call on entry, or of an operation on submission, until it ends. */
#pragma once

#include "src/sources/syscalls/state.h"

struct entry {
	const struct stack *stack;
	size_t size;
	struct record record; /* its items follow */
};

void entry_keep(struct map *entries, uint64_t key, const struct record_items *items,
		const struct event *head);
void entry_free(void *memory);
/* Prefers each input's copy from the entry, unless its page was not resident then. */
void entry_merge(const struct entry *entry, const struct syscall *call, struct record_items *items);
/*
 * If the path of an execveat() could not be read on entry, it comes from the new program, where the
 * kernel has put "/dev/fd/N" before a relative one. Returns it without that, to be freed, or NULL.
 */
struct item *exec_path_as_passed(const struct syscall *call, const struct record_items *items);
