/* The ways into the decoders. */
#include <arpa/inet.h>

#include "decoders.h"

static decoder *const decoders[] = {
#define DECODER(name) [DECODER_##name] = decode_##name,
#include "../abi/generated/decoders.def"
};

/* @received must outlive the result. */
static struct decoding decoding_start(const struct call_argument *argument, struct buffer *text,
				      uint64_t *received)
{
	const struct record *record = argument->items->record;

	*received = (uint64_t)MAX(record->result, 0);
	return (struct decoding){ argument,
				  text,
				  argument->type,
				  record->args[argument->index],
				  .decoders = decoders,
				  .room = SIZE_MAX,
				  .received = received };
}

enum value_kind argument_decode(const struct call_argument *argument, struct buffer *text,
				uint64_t *number)
{
	uint64_t received;
	struct decoding d = decoding_start(argument, text, &received);
	enum value_kind kind = decode_as(&d, d.type);

	*number = d.number;
	return kind;
}

bool argument_address(const struct call_argument *argument, struct address_item *out)
{
	uint64_t received;
	struct decoding pointer = decoding_start(argument, NULL, &received), batch, message, name;
	const struct argument_type *target = argument->type->target;
	struct view bytes;

	if (!argument->type->direction || !(target->flags & (TYPE_ADDRESS | TYPE_MESSAGE)) ||
	    !pointer_follow(&pointer, &bytes))
		return false;
	if (target->flags & TYPE_MESSAGE) {
		batch = decoding_within(&pointer, target, bytes);
		message = pointer_is_to_array(argument->type) ? member_named(&batch, "hdr") : batch;
		name = message_name(&message);
		if (!pointer_follow(&name, &bytes))
			return false;
	}
	out->head = (struct item){ (uint32_t)MIN(bytes.size, sizeof(out->bytes)),
				   .flags = bytes.cut ? ITEM_CUT : 0 };
	view_copy(out->bytes, sizeof(out->bytes), bytes);
	return true;
}

static void format_sockaddr(struct buffer *out, const struct item *item)
{
	static const struct record no_call;
	const struct record_items items = { &no_call };
	const struct call_argument argument = { &items };
	uint64_t received;
	struct decoding d = decoding_start(&argument, out, &received);

	d.bytes = (struct view){ item_data(item), item->length, 0, item->flags & ITEM_CUT };
	decode_socket_address(&d);
}

void format_peer(struct buffer *out, const struct item *address, const struct item *file,
		 const struct item *file_peer)
{
	struct unnamed_file socket = { 0 };

	if (file && file->kind == ITEM_FILE_UNNAMED)
		item_copy(&socket, sizeof(socket), file);
	if (item_holds(address, sizeof(sa_family_t)))
		format_sockaddr(out, address);
	else if (item_holds(file_peer, sizeof(sa_family_t)))
		format_sockaddr(out, file_peer);
	else if ((socket.family == AF_INET || socket.family == AF_INET6) && socket.peer_port)
		format_endpoint(out, socket.family, socket.peer, ntohs(socket.peer_port));
}
