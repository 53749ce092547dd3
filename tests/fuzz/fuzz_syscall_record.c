/* Records, and the memory of traced programs that they carry. */
#include <linux/netlink.h>

#include "src/sources/syscalls/decode/dns.h"
#include "src/sources/syscalls/decode/netlink.h"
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

static void decode_message(const uint8_t *data, size_t size)
{
	struct dns_question question;
	struct buffer text = { 0 };
	const char *reason;
	size_t length = netlink_find_reason((const char *)data, size, &reason);

	buffer_add(&text, reason, length);
	netlink_format_request(&text, NETLINK_ROUTE, (const char *)data, size);
	if (dns_read_question(&question, data, size))
		buffer_printf(&text, "%s %s", question.name, dns_code_name(question.code));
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
	decode_message(data, size);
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
