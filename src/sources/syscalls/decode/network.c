/* Socket addresses and options. */
#include <arpa/inet.h>
#include <sys/un.h>
#include <ttop/base/escape.h>

#include "decoders.h"

#define ETHERNET_ADDRESS_BYTES 6

void format_endpoint(struct buffer *out, int family, const void *address, uint16_t port)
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

static void format_unix_address(struct buffer *out, struct view path)
{
	size_t length = strnlen(path.data, path.size);

	if (!path.size) {
		buffer_add_text(out, "{family: UNIX}");
		return;
	}
	if (length) {
		escape_argument(out, path.data, length);
	} else {
		buffer_add_char(out, '@');
		escape_argument(out, path.data + 1, path.size - 1);
	}
	if (path.cut && (!length || length == path.size))
		buffer_add_text(out, "...");
}

enum value_kind decode_socket_address(struct decoding *d)
{
	size_t size = d->bytes.size;
	union {
		sa_family_t family;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	} address;

	if (size < sizeof(address.family))
		return VALUE_HEX;
	view_copy(&address, sizeof(address), d->bytes);
	if (address.family == AF_INET && size >= offsetof(struct sockaddr_in, sin_zero)) {
		format_endpoint(d->text, AF_INET, &address.ipv4.sin_addr,
				ntohs(address.ipv4.sin_port));
	} else if (address.family == AF_INET6 &&
		   size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		format_endpoint(d->text, AF_INET6, &address.ipv6.sin6_addr,
				ntohs(address.ipv6.sin6_port));
		if (size >= sizeof(address.ipv6) && address.ipv6.sin6_scope_id)
			buffer_printf(d->text, "%%%u", address.ipv6.sin6_scope_id);
	} else if (address.family == AF_UNIX) {
		format_unix_address(d->text, view_rest(d->bytes, sizeof(address.family)));
	} else {
		d->keys[0] = address.family;
		return decode_as_named(d, "other_address");
	}
	return VALUE_TEXT;
}

static enum value_kind decode_internet_address(struct decoding *d, int family)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	view_copy(&address, sizeof(address), d->bytes);
	buffer_add_text(d->text, inet_ntop(family, &address, text, sizeof(text)));
	return VALUE_TEXT;
}

enum value_kind decode_ipv4(struct decoding *d)
{
	return decode_internet_address(d, AF_INET);
}

enum value_kind decode_ipv6(struct decoding *d)
{
	return decode_internet_address(d, AF_INET6);
}

enum value_kind decode_hardware_address(struct decoding *d)
{
	for (size_t i = 0; i < MIN(d->bytes.size, ETHERNET_ADDRESS_BYTES); i++)
		buffer_printf(d->text, "%s%02x", i ? ":" : "", (uint8_t)d->bytes.data[i]);
	return VALUE_TEXT;
}

enum value_kind decode_network_order(struct decoding *d)
{
	d->number = ntohs((uint16_t)d->number);
	return decode_constants_of(d);
}

enum value_kind decode_option_value(struct decoding *d)
{
	if (d->bytes.size == sizeof(int32_t) && !d->bytes.cut)
		return decode_ints(d);
	format_buffer(d->text, d->bytes);
	return VALUE_TEXT;
}
