/* Shows a netlink socket's data as messages: their headers, and what each is about. */
#include <sys/socket.h>

#include <linux/netlink.h>
#include <linux/rtnetlink.h>

#include "decoders.h"
#include "netlink.h"

#define MOST_MESSAGES 32

/* rtnetlink numbers its requests in fours. The flags of other protocols' are not known. */
static const char *flags_of(int protocol, const struct nlmsghdr *head)
{
	static const char *const kinds[] = { "netlink_new", "netlink_delete", "netlink_get",
					     "netlink_new" };

	if (head->nlmsg_type == NLMSG_ERROR || head->nlmsg_type == NLMSG_DONE)
		return "netlink_ack";
	if (protocol == NETLINK_ROUTE && head->nlmsg_type >= RTM_BASE)
		return kinds[head->nlmsg_type % ARRAY_SIZE(kinds)];
	return (head->nlmsg_flags & NLM_F_DUMP) == NLM_F_DUMP ? "netlink_get" : "netlink_flags";
}

static void add_error(const struct decoding *d, struct view message)
{
	struct view reason = { 0 };
	uint32_t error;

	view_copy(&error, sizeof(error), view_rest(message, sizeof(struct nlmsghdr)));
	error = -error;
	add_label(d->text, "error");
	add_named(d, "errno", (struct view){ (const char *)&error, sizeof(error) });
	reason.size = netlink_find_reason(message.data, message.size, &reason.data);
	if (reason.size) {
		add_label(d->text, "reason");
		format_buffer(d->text, reason);
	}
}

static void add_body(const struct decoding *d, int protocol, int type, struct view bytes)
{
	struct decoding body = decoding_within(d, argument_type_find("netlink_body"), bytes);
	size_t start = d->text->length;

	if (type >= NLMSG_MIN_TYPE)
		add_member(&body, "body");
	if (d->text->length == start && bytes.size) {
		add_label(d->text, "data");
		format_buffer(d->text,
			      (struct view){ bytes.data, MIN(bytes.size, DEFAULT_STRING_SIZE), 0,
					     bytes.cut || bytes.size > DEFAULT_STRING_SIZE });
	} else if (protocol == NETLINK_ROUTE) {
		size_t bare = d->text->length, labelled;

		buffer_add_text(d->text, ", about:");
		labelled = d->text->length;
		netlink_format_object(d->text, type, bytes.data, bytes.size);
		if (d->text->length == labelled)
			d->text->length = bare;
	}
}

static void add_message(struct decoding *d, int protocol, const struct nlmsghdr *head,
			struct view message)
{
	struct view body = view_rest(message, sizeof(*head));
	uint16_t type = head->nlmsg_type;

	d->keys[0] = protocol;
	d->keys[1] = type;
	buffer_printf(d->text, "{len: %u, type: ", head->nlmsg_len);
	add_named(d, type < NLMSG_MIN_TYPE ? "netlink_control" : "netlink_type",
		  view_part(message, offsetof(struct nlmsghdr, nlmsg_type), sizeof(type)));
	add_label(d->text, "flags");
	constants_format_named(d->text, flags_of(protocol, head), head->nlmsg_flags);
	buffer_printf(d->text, ", seq: %u, pid: %u", head->nlmsg_seq, head->nlmsg_pid);
	if ((type == NLMSG_ERROR || type == NLMSG_DONE) && body.size >= sizeof(int32_t))
		add_error(d, message);
	else
		add_body(d, protocol, type, body);
	structure_close(d);
}

/* -1 unless the call's first argument is a netlink socket whose messages have headers. */
static int protocol_of(const struct decoding *d)
{
	const struct item *file = d->argument->items->file[0];
	struct unnamed_file socket;

	if (!file || file->kind != ITEM_FILE_UNNAMED)
		return -1;
	item_copy(&socket, sizeof(socket), file);
	return socket.family == AF_NETLINK && socket.protocol != NETLINK_KOBJECT_UEVENT ?
		       socket.protocol :
		       -1;
}

bool add_netlink_messages(const struct decoding *d)
{
	int protocol = protocol_of(d);
	struct view rest = d->bytes;
	struct nlmsghdr head;
	size_t count = 0;

	/* The later buffers of a vector go on in the middle of a message. */
	if (protocol < 0 || d->element)
		return false;
	for (; count < MOST_MESSAGES && rest.size >= sizeof(head); count++) {
		struct decoding message = *d;

		view_copy(&head, sizeof(head), rest);
		if (head.nlmsg_len < sizeof(head))
			break;
		buffer_add_text(d->text, count ? ", " : "[");
		add_message(&message, protocol, &head, view_part(rest, 0, head.nlmsg_len));
		rest = view_rest(rest, ROUND_UP((size_t)head.nlmsg_len, NLMSG_ALIGNTO));
	}
	if (count)
		buffer_add_text(d->text, rest.size || rest.cut ? ", ...]" : "]");
	return count;
}
