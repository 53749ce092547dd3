#include "record_items.h"

static const struct item **place_of(struct record_items *items, const struct item *item)
{
	bool is_argument = item->argument < CALL_ARGUMENTS;

	switch (item->kind) {
	case ITEM_MEMORY:
		return is_argument ? &items->memory[item->argument] : NULL;
	case ITEM_PAYLOAD:
		return is_argument ? &items->payload[item->argument] : NULL;
	case ITEM_FILE_COMPONENTS:
	case ITEM_FILE_UNNAMED:
	case ITEM_FILE_TEXT:
		return item->argument <= ITEM_CWD ? &items->file[item->argument] : NULL;
	case ITEM_CREDENTIALS:
		return &items->credentials;
	case ITEM_COMMAND_LINE:
		return &items->command_line;
	case ITEM_TASK_FACTS:
		return &items->task_facts;
	case ITEM_DESCRIPTOR_FACTS:
		return &items->descriptor_facts;
	case ITEM_OPEN_FILES:
		return &items->open_files;
	case ITEM_EXEC_FACTS:
		return &items->exec_facts;
	case ITEM_DEATH_FACTS:
		return &items->death_facts;
	case ITEM_ERROR_OUTPUT:
		return &items->error_output;
	case ITEM_REMARK_FACTS:
		return &items->remark_facts;
	case ITEM_NOTE:
		return &items->note;
	case ITEM_STACK:
		return item->length >= PT_REGS_WORDS * sizeof(uint64_t) ? &items->stack : NULL;
	default:
		return NULL;
	}
}

bool record_items_parse(struct record_items *items, const void *record, size_t size)
{
	*items = (struct record_items){ record, size };
	if (size < sizeof(struct record))
		return false;
	for (size_t at = sizeof(struct record); at + sizeof(struct item) <= size;) {
		const struct item *item = (const void *)((const char *)record + at);
		const struct item **place = place_of(items, item);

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
