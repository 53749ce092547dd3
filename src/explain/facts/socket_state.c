#include "socket_state.h"

#include <arpa/inet.h>
#include <stdio.h>

struct endpoint endpoint_make(int family, const void *address, uint16_t port)
{
	struct endpoint endpoint = { .address.s6_addr = { [10] = 0xff, 0xff }, .port = port };
	size_t offset = family == AF_INET ? IPV4_OFFSET : 0;

	memcpy(endpoint.address.s6_addr + offset, address, sizeof(endpoint.address) - offset);
	return endpoint;
}

bool endpoint_of(struct endpoint *endpoint, const struct sockaddr_storage *address)
{
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;

	memcpy(&ipv4, address, sizeof(ipv4));
	memcpy(&ipv6, address, sizeof(ipv6));
	*endpoint = address->ss_family == AF_INET ?
			    endpoint_make(AF_INET, &ipv4.sin_addr, ntohs(ipv4.sin_port)) :
			    endpoint_make(AF_INET6, &ipv6.sin6_addr, ntohs(ipv6.sin6_port));
	return address->ss_family == AF_INET || address->ss_family == AF_INET6;
}

bool endpoint_is_ipv4(const struct endpoint *endpoint)
{
	return IN6_IS_ADDR_V4MAPPED(&endpoint->address);
}

bool endpoint_is_wildcard(const struct endpoint *endpoint)
{
	return endpoint_is_ipv4(endpoint) ? !endpoint->address.s6_addr32[3] :
					    IN6_IS_ADDR_UNSPECIFIED(&endpoint->address);
}

const char *endpoint_text(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_BYTES])
{
	bool is_ipv4 = endpoint_is_ipv4(endpoint);
	char address[INET6_ADDRSTRLEN];

	inet_ntop(is_ipv4 ? AF_INET : AF_INET6,
		  endpoint->address.s6_addr + (is_ipv4 ? IPV4_OFFSET : 0), address,
		  sizeof(address));
	if (endpoint->port)
		snprintf(text, ENDPOINT_TEXT_BYTES, is_ipv4 ? "%s:%u" : "[%s]:%u", address,
			 endpoint->port);
	else
		snprintf(text, ENDPOINT_TEXT_BYTES, "%s", address);
	return text;
}

void unix_name_format(struct buffer *out, const char *name, size_t length)
{
	length = *name ? strnlen(name, length) : length;
	for (size_t i = 0; i < length; i++)
		buffer_add_char(out, name[i] ?: '@');
}
