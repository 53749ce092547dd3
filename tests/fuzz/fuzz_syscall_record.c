/* Records, and the memory of traced programs that they carry. */
#include <sys/socket.h>

#include <linux/netlink.h>

#include "src/sources/syscalls/decode/dns.h"
#include "src/sources/syscalls/decode/netlink.h"
#include "src/sources/syscalls/state.h"

#define CALLS_FOR_INPUT 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void decode(const struct syscall *call, const struct record_items *items, bool all_fields)
{
	struct buffer text = { 0 };
	struct address_item address;

	for (int i = 0; i < call->argument_count; i++) {
		const struct call_argument argument = { items, i, call->arguments[i].type,
							call->layout, all_fields };
		uint64_t number;

		argument_decode(&argument, &text, &number);
		if (items->file[i])
			format_file(&text, items->file[i]);
		format_peer(&text, i ? items->memory[i] : NULL, items->file[i],
			    i ? items->payload[i] : NULL);
		buffer_clear(&text);
	}
	if (call_address(call, items, &address))
		format_peer(&text, &address.head, NULL, NULL);
	buffer_free(&text);
}

/* Gives the arguments values that select a case, since the fuzzer would seldom find them. */
static void steer(struct record *record, const struct argument_type *type, const uint8_t *choices)
{
	size_t count = 0;

	while (type->cases && type->cases[count].type)
		count++;
	if (!count || type->selector >= CALL_ARGUMENTS)
		return;
	count = *choices % (count + 1);
	if (type->cases[count].type)
		record->args[type->selector] = (uint64_t)type->cases[count].value << type->shift;
	steer(record, type->cases[count].type ?: type->target, choices + 1);
}

/* Every word that could be a pointer leads to the memory after it, to this depth. */
static void add_regions(struct buffer *payload, const char *data, size_t size, uint64_t address,
			size_t word, int depth)
{
	for (size_t at = 0; depth && at + word <= MIN(size, 8 * word); at += word) {
		struct region region = { address + at, 0, (uint32_t)(size - at - word) };

		memcpy(&region.address, data + at, word);
		if (!region.address)
			continue;
		region.flags = region.address >> 8 & (ITEM_CUT | ITEM_UNREADABLE);
		buffer_add(payload, &region, sizeof(region));
		buffer_add(payload, data + at + word, region.length);
		buffer_add_repeat(payload, 0, -payload->length % 8);
		add_regions(payload, data + at + word, region.length, region.address, word,
			    depth - 1);
	}
}

/* Few inputs are well-formed, so give all that follows the head to every argument. */
static void decode_loosely(const struct syscall *call, struct record *record, size_t size)
{
	struct item *rest = (struct item *)(record + 1);
	struct record_items items = { record };
	const uint8_t *choices = (const uint8_t *)record->comm;
	struct {
		struct item head;
		struct unnamed_file file;
	} netlink = { { sizeof(netlink.file), ITEM_FILE_UNNAMED },
		      { .family = AF_NETLINK, .protocol = choices[4] } };
	struct buffer payload = { 0 };
	int pointer = choices[5] % CALL_ARGUMENTS;

	rest->length = (uint32_t)(size - sizeof(*record) - sizeof(*rest));
	for (int i = 0; i < CALL_ARGUMENTS; i++)
		record->args[i] |= !(choices[6] & 8);
	for (int i = 0; i < CALL_ARGUMENTS; i++) {
		items.memory[i] = items.payload[i] = items.file[i] = rest;
		items.before[i] = choices[6] & 1 ? rest : NULL;
		if (i < call->argument_count)
			steer(record, call->arguments[i].type, choices);
	}
	if (choices[6] & 2)
		items.file[0] = &netlink.head;
	buffer_add(&payload, &(struct item){ 0 }, sizeof(struct item));
	add_regions(&payload, item_data(rest), rest->length, record->args[pointer],
		    call->compat ? 4 : 8, 2);
	((struct item *)payload.data)->length = (uint32_t)(payload.length - sizeof(struct item));
	items.payload[pointer] = (struct item *)payload.data;
	decode(call, &items, choices[6] & 4);
	buffer_free(&payload);
}

static void read_message(const uint8_t *data, size_t size)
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
	void *copy;

	if (!catalog.planned[0][0])
		catalog_init(&catalog);
	read_message(data, size);
	if (size < sizeof(struct record) + sizeof(struct item))
		return 0;
	copy = memcpy(xmalloc(size), data, size);
	call = catalog_find(&catalog, data[0] & 1, (data[1] | data[2] << 8) % 512);
	if (record_items_parse(&items, copy, size))
		decode(call, &items, true);
	/* One input serves several calls, since what is a fine structure to one is so to many. */
	for (int i = 0; i < CALLS_FOR_INPUT; i++)
		decode_loosely(catalog_find(&catalog, call->compat, (call->number + 61 * i) % 512),
			       copy, size);
	free(copy);
	return 0;
}
