/* Local ports that have run out, and what a socket's settings or buffers rule out. */
#include <errno.h>
#include <inttypes.h>

#include "network.h"
#include "src/explain/facts/namespaces.h"
#include "src/explain/facts/sockets.h"

#define PORT_RANGE "net/ipv4/ip_local_port_range"

bool local_ports_ran_out(struct inquiry *inquiry)
{
	bool connects = call_is(inquiry, "connect");
	pid_t member = member_of(inquiry);
	long first = network_sysctl(member, PORT_RANGE);
	long last = namespace_sysctl(member, "net", PORT_RANGE, 1), used = 0, lingering = 0;
	char address[ENDPOINT_TEXT_BYTES];
	struct sockets sockets = { 0 };
	struct endpoint given;

	/* A connect needs a port that is free for its peer, a bind to port 0 one that is free for
	 * all. */
	if (first < 0 || last < first || !endpoint_of(&given, &inquiry->evidence->input) ||
	    connects != (given.port != 0) || connects != (inquiry->error == EADDRNOTAVAIL))
		return false;
	sockets_list(&sockets, member, inquiry->evidence->socket.protocol ?: IPPROTO_TCP, ~0u, 0,
		     given.port);
	vector_for_each(socket, &sockets) {
		if (socket->local.port < first || socket->local.port > last ||
		    (connects && !IN6_ARE_ADDR_EQUAL(&socket->peer.address, &given.address)))
			continue;
		used++;
		lingering += !socket->inode;
	}
	vector_free(&sockets);
	if (!connects)
		return say(inquiry,
			   "none of the ports %ld to %ld is free (net.ipv4.ip_local_port_range)",
			   first, last);
	return 2 * used > last - first &&
	       say(inquiry,
		   "%ld connections to %s fill the ports %ld to %ld "
		   "(net.ipv4.ip_local_port_range); "
		   "%ld of them are closed and linger, as in TIME_WAIT",
		   used, endpoint_text(&given, address), first, last, lingering);
}

bool ipv6_is_disabled(struct inquiry *inquiry)
{
	struct endpoint given;

	if (!endpoint_of(&given, &inquiry->evidence->input) || endpoint_is_ipv4(&given))
		return false;
	if (network_sysctl(member_of(inquiry), "net/ipv6/conf/all/disable_ipv6") > 0)
		return say(inquiry, "IPv6 is off: net.ipv6.conf.all.disable_ipv6 is 1");
	return IN6_IS_ADDR_LOOPBACK(&given.address) &&
	       network_sysctl(member_of(inquiry), "net/ipv6/conf/lo/disable_ipv6") > 0 &&
	       say(inquiry, "IPv6 is off on loopback: net.ipv6.conf.lo.disable_ipv6 is 1");
}

bool broadcast_is_not_allowed(struct inquiry *inquiry)
{
	char address[ENDPOINT_TEXT_BYTES];
	struct endpoint peer;
	struct route route;

	if (!peer_of(inquiry, &peer) || !route_find(&route, member_of(inquiry), &peer) ||
	    !route.is_broadcast)
		return false;
	peer.port = 0;
	return say(inquiry, "%s is a broadcast address, which needs SO_BROADCAST",
		   endpoint_text(&peer, address));
}

bool datagram_is_too_large(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	/* What the headers leave of 64 KiB, and what a Unix socket keeps of its buffer. */
	const uint64_t most = evidence->socket.family == AF_INET ? 65507 : 65527, unix_reserve = 32;
	uint64_t size = evidence->args[2];

	inquiry->at_call = true;
	if (evidence->socket.family == AF_UNIX)
		return size + unix_reserve > evidence->descriptor.send_buffer &&
		       say(inquiry,
			   "a datagram of %" PRIu64
			   " bytes does not fit the socket's send buffer of %u "
			   "(SO_SNDBUF, net.core.wmem_default)",
			   size, evidence->descriptor.send_buffer);
	return evidence->socket.protocol == IPPROTO_UDP && size > most &&
	       say(inquiry, "it sent %" PRIu64 " bytes, and a UDP datagram holds %" PRIu64, size,
		   most);
}

bool netlink_overflowed(struct inquiry *inquiry)
{
	inquiry->at_call = true;
	return inquiry->evidence->socket.family == AF_NETLINK &&
	       say(inquiry,
		   "the kernel dropped netlink messages: the socket's receive buffer of ") &&
	       say_size(inquiry, inquiry->evidence->descriptor.receive_buffer) &&
	       say(inquiry, " was full (SO_RCVBUF, net.core.rmem_max)");
}
