/* Records, and the memory of traced programs that they carry. */
#include "src/sources/syscalls/state.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void decode(const struct syscall *call, const struct record_items *items)
{
	struct buffer text = { 0 };

	for (int i = 0; i < call->argument_count; i++) {
		struct decoding decoding = { .text = &text,
					     .number = items->record->args[i],
					     .constants = call->arguments[i].constants,
					     .record = items->record,
					     .index = i,
					     .compat = call->compat,
					     .narrow = call->narrow,
					     .memory = items->memory[i],
					     .payload = items->payload[i] };

		argument_decode(call->arguments[i].type, &decoding);
		if (items->file[i])
			format_file(&text, items->file[i]);
		format_peer(&text, i ? items->memory[i] : NULL, items->file[i],
			    i ? items->payload[i] : NULL);
		buffer_clear(&text);
	}
	buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct catalog catalog;
	const struct syscall *call;
	struct record_items items;
	struct item *rest;
	void *copy;

	if (!catalog.planned[0][0])
		catalog_init(&catalog);
	if (size < sizeof(struct record) + sizeof(*rest))
		return 0;
	copy = memcpy(xmalloc(size), data, size);
	call = catalog_find(&catalog, data[0] & 1, (data[1] | data[2] << 8) % 512);
	if (record_items_parse(&items, copy, size))
		decode(call, &items);

	/* Few inputs are well-formed, so also give all that follows the head to every argument. */
	rest = (struct item *)((struct record *)copy + 1);
	rest->length = (uint32_t)(size - sizeof(struct record) - sizeof(*rest));
	items = (struct record_items){ copy };
	for (int i = 0; i < CALL_ARGUMENTS; i++)
		items.memory[i] = items.payload[i] = items.file[i] = rest;
	decode(call, &items);
	free(copy);
	return 0;
}
