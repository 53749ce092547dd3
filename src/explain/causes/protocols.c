/* Interfaces, protocols and algorithms that the network lacks, and sockets in the wrong state. */
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <ttop/base/text.h>
#include <unistd.h>

#include "network.h"
#include "src/explain/facts/namespaces.h"

#define NAMED_INTERFACES 6

static bool say_interfaces_without(struct inquiry *inquiry, const char *wanted)
{
	int own = namespace_enter(member_of(inquiry), "net");

	if (own < 0)
		return false;

	/* It may be an alias or an alternative name, which no list has. */
	struct if_nameindex *all = NULL;
	bool is_missing = !if_nametoindex(wanted) && errno == ENODEV && (all = if_nameindex());

	namespace_leave(own);
	if (!is_missing)
		return false;
	say(inquiry, "its network namespace has no interface %s; it has ", wanted);
	for (size_t i = 0; i <= NAMED_INTERFACES && all[i].if_name; i++)
		if (i < NAMED_INTERFACES)
			say(inquiry, "%s%s", i ? ", " : "", all[i].if_name);
		else
			say(inquiry, " and more");
	if_freenameindex(all);
	return true;
}

bool interface_is_missing(struct inquiry *inquiry)
{
	const char *request = field_text(inquiry, "args.arg");
	const char *name = field_text(inquiry, "args.optval");
	char quoted[IFNAMSIZ], quote = 0;

	if (name && event_has_word(inquiry->event, "BINDTODEVICE"))
		return say_interfaces_without(inquiry, name);
	return request && sscanf(request, "{name: \"%15[^\"\\]%c", quoted, &quote) == 2 &&
	       quote == '"' && say_interfaces_without(inquiry, quoted);
}

bool congestion_control_is_missing(struct inquiry *inquiry)
{
	const char *name = field_text(inquiry, "args.optval");
	struct buffer known = { 0 };

	if (!name || !event_has_word(inquiry->event, "CONGESTION"))
		return false;
	file_read_line(&known, KIB, "/proc/sys/net/ipv4/tcp_available_congestion_control");

	bool found = *known.data && !matches_any(name, known.data) &&
		     say(inquiry, "the kernel has no congestion control %s; it has %s", name,
			 known.data);

	buffer_free(&known);
	return found;
}

bool ipv6_is_absent(struct inquiry *inquiry)
{
	struct buffer disabled = { 0 };

	if (!event_has_word(inquiry->event, "INET6") || !access("/proc/net/if_inet6", F_OK))
		return false;
	file_read(&disabled, KIB, "/sys/module/ipv6/parameters/disable");
	say(inquiry, *disabled.data == '1' ? "IPv6 is off: the kernel has ipv6.disable=1" :
					     "the kernel has no IPv6, and loaded no module for it");
	buffer_free(&disabled);
	return true;
}

bool scope_is_missing(struct inquiry *inquiry)
{
	const struct sockaddr_in6 *given = (const void *)&inquiry->evidence->input;
	char address[ENDPOINT_TEXT_BYTES];

	if (inquiry->evidence->input_size < sizeof(*given) || given->sin6_family != AF_INET6 ||
	    given->sin6_scope_id || !IN6_IS_ADDR_LINKLOCAL(&given->sin6_addr))
		return false;

	struct endpoint endpoint = endpoint_make(AF_INET6, &given->sin6_addr, 0);

	inquiry->at_call = inquiry->facts;
	return say(inquiry, "%s is link-local, and no interface (%%NAME) was given with it",
		   endpoint_text(&endpoint, address));
}

bool socket_is_bound_already(struct inquiry *inquiry)
{
	uint16_t port = inquiry->evidence->socket.local_port;

	inquiry->at_call = true;
	return port && say(inquiry, "the socket is already bound to port %u", port);
}

/* Linux answers a write to such a socket with EPIPE, as if a peer had left. */
bool socket_has_no_peer(struct inquiry *inquiry)
{
	const struct socket_ends *socket = &inquiry->evidence->socket;

	inquiry->at_call = true;
	return socket->protocol == IPPROTO_TCP && !socket->peer_port &&
	       say(inquiry, "the socket is not connected to any peer");
}
