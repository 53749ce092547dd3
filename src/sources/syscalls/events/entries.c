#include "entries.h"

#include <stdio.h>

void entry_free(void *memory)
{
	struct entry *entry = memory;

	if (entry)
		shared_put(entry->stack);
	free(entry);
}

void entry_keep(struct map *entries, uint64_t key, const struct record_items *items,
		const struct event *head)
{
	size_t size = items->stack ?
			      (size_t)((const char *)items->stack - (const char *)items->record) :
			      items->size;
	struct entry *entry = xmalloc(offsetof(struct entry, record) + size);

	entry->stack = shared_get(head->stack);
	entry->size = size;
	memcpy((char *)entry + offsetof(struct entry, record), items->record, size);
	entry_free(map_put(entries, key, entry));
}

static bool is_whole(const struct item *item)
{
	return item && !(item->flags & ITEM_UNREADABLE);
}

static bool is_changed_by_call(const struct argument_type *type)
{
	return type->direction == DIRECTION_UPDATED || type->direction == DIRECTION_INOUT;
}

void entry_merge(const struct entry *entry, const struct syscall *call, struct record_items *items)
{
	struct record_items earlier;

	record_items_parse(&earlier, &entry->record, entry->size);
	for (int i = 0; i < call->argument_count; i++) {
		const struct argument_type *type = call->arguments[i].type;

		items->before[i] = earlier.memory[i];
		if (type->capture == CAPTURE_ARGV && !items->record->result &&
		    !is_whole(earlier.memory[i]) && item_holds(items->command_line, 1)) {
			items->memory[i] = items->command_line;
		} else if (earlier.memory[i] &&
			   (!items->memory[i] ||
			    (is_whole(earlier.memory[i]) && !is_changed_by_call(type)))) {
			items->memory[i] = earlier.memory[i];
			items->payload[i] = earlier.payload[i];
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(items->file); i++)
		if (earlier.file[i])
			items->file[i] = earlier.file[i];
	/* The payload of a descriptor is its socket's peer. */
	if (call->descriptor != NO_ARGUMENT && earlier.file[call->descriptor])
		items->payload[call->descriptor] = earlier.payload[call->descriptor];
}

struct item *exec_path_as_passed(const struct syscall *call, const struct record_items *items)
{
	const struct item *named = call->path == 1 ? items->memory[1] : NULL;
	struct item *path;
	char prefix[32];
	size_t skipped;

	if (!named || !(named->flags & ITEM_EXECUTED))
		return NULL;
	skipped = snprintf(prefix, sizeof(prefix), "/dev/fd/%d/", (int)items->record->args[0]);
	skipped -= named->length == skipped - 1;
	if (named->length < skipped || memcmp(item_data(named), prefix, skipped))
		return NULL;
	path = xmalloc(sizeof(*path) + named->length);
	*path = (struct item){ (uint32_t)(named->length - skipped), ITEM_MEMORY, 1, named->flags };
	memcpy(path + 1, item_data(named) + skipped, path->length);
	return path;
}
