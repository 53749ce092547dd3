#include "source.h"

static const struct item **place_of(struct parts *parts, const struct item *item)
{
	bool is_argument = item->argument < CALL_ARGUMENTS;

	switch (item->kind) {
	case ITEM_MEMORY:
		return is_argument ? &parts->memory[item->argument] : NULL;
	case ITEM_PAYLOAD:
		return is_argument ? &parts->payload[item->argument] : NULL;
	case ITEM_FILE_COMPONENTS:
	case ITEM_FILE_UNNAMED:
	case ITEM_FILE_TEXT:
		return item->argument <= ITEM_CWD ? &parts->file[item->argument] : NULL;
	case ITEM_CREDENTIALS:
		return &parts->credentials;
	case ITEM_COMMAND_LINE:
		return &parts->command_line;
	case ITEM_STACK:
		return item->length >= PT_REGS_WORDS * sizeof(uint64_t) ? &parts->stack : NULL;
	default:
		return NULL;
	}
}

bool parts_parse(struct parts *parts, const void *record, size_t size)
{
	*parts = (struct parts){ record, size };
	if (size < sizeof(struct record))
		return false;
	for (size_t at = sizeof(struct record); at + sizeof(struct item) <= size;) {
		const struct item *item = (const void *)((const char *)record + at);
		const struct item **place = place_of(parts, item);

		at += sizeof(*item);
		if (!place || item->length > size - at)
			return false;
		*place = item;
		at += ROUND_UP((size_t)item->length, 8);
	}
	return true;
}

void record_add_item(struct buffer *record, struct item item, const void *data)
{
	buffer_add(record, &item, sizeof(item));
	buffer_add(record, data, item.length);
	buffer_add_repeat(record, 0, -record->length % 8);
}
