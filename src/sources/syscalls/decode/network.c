/* Socket addresses, messages and options. */
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sys/un.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>

#include "decode.h"

static void format_endpoint(struct buffer *out, int family, const void *address, uint16_t port)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(family, address, text, sizeof(text));
	buffer_printf(out, family == AF_INET ? "%s:%u" : "[%s]:%u", text, port);
}

/* Adds nothing unless it is an Internet socket with an address. */
void format_socket(struct buffer *out, const struct unnamed_file *socket)
{
	if ((socket->family != AF_INET && socket->family != AF_INET6) || !socket->local_port)
		return;
	constants_format_named(out, "ip_protocol", socket->protocol);
	buffer_add_char(out, ':');
	format_endpoint(out, socket->family, socket->local, socket->local_port);
	if (socket->peer_port) {
		buffer_add_text(out, "->");
		format_endpoint(out, socket->family, socket->peer, ntohs(socket->peer_port));
	}
}

static void format_unix_address(struct buffer *out, const char *path, size_t length)
{
	if (!length) {
		buffer_add_text(out, "{family: UNIX}");
	} else if (path[0]) {
		escape_argument(out, path, strnlen(path, length));
	} else {
		buffer_add_char(out, '@');
		escape_argument(out, path + 1, length - 1);
	}
}

static void format_sockaddr(struct buffer *out, const struct item *item)
{
	const size_t path_offset = offsetof(struct sockaddr_un, sun_path);
	union {
		sa_family_t family;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
		struct sockaddr_nl netlink;
	} address;

	item_copy(&address, sizeof(address), item);
	if (address.family == AF_INET && item->length >= offsetof(struct sockaddr_in, sin_zero)) {
		format_endpoint(out, AF_INET, &address.ipv4.sin_addr, ntohs(address.ipv4.sin_port));
	} else if (address.family == AF_INET6 &&
		   item->length >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		format_endpoint(out, AF_INET6, &address.ipv6.sin6_addr,
				ntohs(address.ipv6.sin6_port));
		if (address.ipv6.sin6_scope_id)
			buffer_printf(out, "%%%u", address.ipv6.sin6_scope_id);
	} else if (address.family == AF_UNIX) {
		format_unix_address(out, item_data(item) + path_offset, item->length - path_offset);
	} else if (address.family == AF_NETLINK && item->length >= sizeof(address.netlink)) {
		buffer_printf(out, "{family: NETLINK, pid: %u, groups: 0x%x}",
			      address.netlink.nl_pid, address.netlink.nl_groups);
	} else {
		buffer_add_text(out, "{family: ");
		constants_format_named(out, "family", address.family);
		buffer_add_char(out, '}');
	}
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

enum value_kind decode_sockaddr(struct decoding *d)
{
	if (!item_holds(d->memory, sizeof(sa_family_t)))
		return VALUE_HEX;
	format_sockaddr(d->text, d->memory);
	return VALUE_TEXT;
}

enum value_kind decode_msghdr(struct decoding *d)
{
	bool addressed = item_holds(d->memory, sizeof(sa_family_t));

	if (!addressed && !item_holds(d->payload, 0))
		return VALUE_HEX;
	buffer_add_char(d->text, '{');
	if (addressed) {
		buffer_add_text(d->text, "name: ");
		format_sockaddr(d->text, d->memory);
	}
	if (item_holds(d->payload, 0)) {
		buffer_add_text(d->text, addressed ? ", iov: " : "iov: ");
		format_buffer(d->text, d->payload);
	}
	buffer_add_char(d->text, '}');
	return VALUE_TEXT;
}

enum value_kind decode_protocol(struct decoding *d)
{
	int family = (int)d->record->args[0];

	if (family == AF_INET || family == AF_INET6)
		return decode_as(d, constants_find("ip_protocol"));
	if (family == AF_NETLINK)
		return decode_as(d, constants_find("netlink_protocol"));
	return decode_int(d);
}

enum value_kind decode_socket_option(struct decoding *d)
{
	switch ((int)d->record->args[1]) {
	case SOL_SOCKET:
		return decode_as(d, constants_find("socket_options"));
	case SOL_IP:
		return decode_as(d, constants_find("ip_options"));
	case SOL_IPV6:
		return decode_as(d, constants_find("ipv6_options"));
	case SOL_TCP:
		return decode_as(d, constants_find("tcp_options"));
	case SOL_UDP:
		return decode_as(d, constants_find("udp_options"));
	default:
		return decode_int(d);
	}
}

enum value_kind decode_option_value(struct decoding *d)
{
	int level = (int)d->record->args[1], option = (int)d->record->args[2];
	bool is_name = (level == SOL_SOCKET && option == SO_BINDTODEVICE) ||
		       (level == SOL_TCP && (option == TCP_CONGESTION || option == TCP_ULP));
	int32_t words[2];

	if (!item_holds(d->memory, 1))
		return VALUE_HEX;
	item_copy(words, sizeof(words), d->memory);
	if (is_name)
		return decode_name_out(d);
	if (level == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO))
		return decode_timeval(d);
	if (level == SOL_SOCKET && option == SO_LINGER && item_holds(d->memory, sizeof(words)))
		buffer_printf(d->text, "{onoff: %d, linger: %d}", words[0], words[1]);
	else if (d->memory->length != sizeof(words[0]))
		return decode_data(d);
	else if (level == SOL_SOCKET && option == SO_ERROR && errno_name(words[0]))
		buffer_printf(d->text, "[%s]", errno_name(words[0]));
	else
		buffer_printf(d->text, "[%d]", words[0]);
	return VALUE_TEXT;
}
