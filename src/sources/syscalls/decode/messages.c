/* The messages of sendmsg(), recvmsg() and their batches, with their control messages. */
#include "decoders.h"

struct decoding message_name(const struct decoding *message)
{
	const struct call_argument *argument = message->argument;
	const struct item *before = argument->items->before[argument->index];
	struct decoding name = member_named(message, "name");
	uint64_t offset = member_named(message, "namelen").bytes.address -
			  record_of(message)->args[argument->index];
	uint32_t room;

	if (item_holds(before, sizeof(room)) && offset <= before->length - sizeof(room)) {
		memcpy(&room, item_data(before) + offset, sizeof(room));
		name.room = room;
	}
	return name;
}

static void add_member_named(const struct decoding *d, const char *name)
{
	struct decoding member = member_named(d, name);

	add_member(&member, name);
}

/* A single buffer needs no brackets. */
static void add_buffers(const struct decoding *message, uint64_t count)
{
	struct decoding vector = member_named(message, "iov");
	struct view bytes;

	if (count == 1 && pointer_follow(&vector, &bytes) && !bytes.cut) {
		struct decoding only = decoding_within(&vector, vector.type->target, bytes);

		only.element = 0;
		add_member(&only, "iov");
	} else if (count) {
		add_member(&vector, "iov");
	}
}

enum value_kind decode_message(struct decoding *d)
{
	bool is_received = d->type->flags & TYPE_RECEIVED;
	struct decoding name = message_name(d);

	buffer_add_char(d->text, '{');
	if (is_received && !call_succeeded(d)) {
		add_member_named(d, "namelen");
		add_member_named(d, "iovlen");
		add_member_named(d, "controllen");
		return structure_close(d);
	}
	if (name.number && name.room && member_named(d, "namelen").number)
		add_member(&name, "name");
	add_buffers(d, member_named(d, "iovlen").number);
	if (member_named(d, "controllen").number)
		add_member_named(d, "control");
	if (is_received && member_named(d, "flags").number)
		add_member_named(d, "flags");
	return structure_close(d);
}

/* The kernel sets the length of each message that it has sent or received. */
enum value_kind decode_batched_message(struct decoding *d)
{
	*d->received = member_named(d, "len").number;
	buffer_add_char(d->text, '{');
	add_member_named(d, "hdr");
	if (call_succeeded(d) && d->element < (uint64_t)record_of(d)->result)
		add_member_named(d, "len");
	return structure_close(d);
}

enum value_kind decode_control(struct decoding *d)
{
	const struct argument_type *type = argument_type_find("cmsghdr");
	size_t header = size_of(d, type), alignment = type->members->size[d->argument->layout];
	const char *separator = "";
	struct view rest = d->bytes;

	buffer_add_char(d->text, '[');
	while (rest.size >= header) {
		struct decoding message = decoding_within(d, type, rest), data;
		uint64_t length = member_named(&message, "len").number;

		buffer_add_text(d->text, separator);
		separator = ", ";
		structure_open(&message);
		message.keys[1] = member_named(&message, "type").number;
		data = decoding_within(&message, argument_type_find("control_data"),
				       view_part(rest, header, length - MIN(length, header)));
		add_member(&data, "data");
		structure_close(&message);
		if (length < header)
			break;
		length = MIN(length, rest.size);
		rest = view_rest(rest, ROUND_UP(length, alignment));
	}
	if (rest.cut || rest.size >= header)
		buffer_printf(d->text, "%s...", separator);
	buffer_add_char(d->text, ']');
	return VALUE_TEXT;
}
