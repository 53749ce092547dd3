/* Internet sockets: who has the port, who does not listen, routes, and the peer. */
#include <errno.h>
#include <linux/capability.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <ttop/base/text.h>

#include "network.h"
#include "src/explain/facts/holders.h"
#include "src/explain/facts/namespaces.h"
#include "src/explain/facts/sockets.h"

#define LISTENING (1 << TCP_LISTEN)
#define UNCONNECTED (1 << TCP_CLOSE)

static const struct descriptor_facts *descriptor_of(const struct inquiry *inquiry)
{
	return &inquiry->evidence->descriptor;
}

pid_t member_of(struct inquiry *inquiry)
{
	return inquiry_network_member(inquiry, descriptor_of(inquiry)->network_namespace);
}

static bool is_internet(const struct socket_ends *socket)
{
	return socket->family == AF_INET || socket->family == AF_INET6;
}

bool peer_of(const struct inquiry *inquiry, struct endpoint *peer)
{
	const struct socket_ends *socket = &inquiry->evidence->socket;

	if (call_is(inquiry, "connect send* lookup request") &&
	    endpoint_of(peer, &inquiry->evidence->input))
		return true;
	*peer = endpoint_make(socket->family, socket->peer, socket->peer_port);
	return is_internet(socket) && peer->port;
}

/* Whether a socket that is bound as @bound gets what is sent to @address. */
static bool covers(const struct endpoint *bound, bool is_ipv6_only, const struct endpoint *address)
{
	if (!endpoint_is_wildcard(bound))
		return IN6_ARE_ADDR_EQUAL(&bound->address, &address->address);
	return endpoint_is_ipv4(bound) ? endpoint_is_ipv4(address) :
					 !is_ipv6_only || !endpoint_is_ipv4(address);
}

static bool say_owners(struct inquiry *inquiry, const struct socket_state *socket, int protocol)
{
	char address[ENDPOINT_TEXT_BYTES], how[HOW_BYTES];

	snprintf(how, sizeof(how), "%s %s%s",
		 socket->state == TCP_LISTEN	  ? "listens on" :
		 socket->state == TCP_ESTABLISHED ? "has a connection from" :
						    "has bound",
		 endpoint_text(&socket->local, address), protocol == IPPROTO_UDP ? " (UDP)" : "");
	return say_socket_owners(inquiry, socket->inode, how);
}

static bool say_port_holder(struct inquiry *inquiry, const struct endpoint *wanted, int protocol)
{
	const struct descriptor_facts *own = descriptor_of(inquiry);
	const struct socket_state *best = NULL;
	char address[ENDPOINT_TEXT_BYTES];
	struct sockets sockets = { 0 };
	size_t closing = 0;

	sockets_list(&sockets, member_of(inquiry), protocol, ~0u, wanted->port, 0);
	vector_for_each(socket, &sockets) {
		if (socket->local.port != wanted->port ||
		    (own->inode && socket->inode == own->inode) ||
		    !(covers(&socket->local, socket->is_ipv6_only, wanted) ||
		      covers(wanted, own->is_ipv6_only, &socket->local)))
			continue;
		closing += !socket->inode;
		if (socket->inode && (!best || socket->state == TCP_LISTEN))
			best = socket;
	}
	if (best)
		say_owners(inquiry, best, protocol);
	else if (closing)
		say(inquiry,
		    "no process has %s, but %zu closed connection%s on it, as in TIME_WAIT; "
		    "a server gets past that with SO_REUSEADDR",
		    endpoint_text(wanted, address), closing,
		    closing == 1 ? " lingers" : "s linger");
	vector_free(&sockets);
	return best || closing;
}

bool port_is_taken(struct inquiry *inquiry)
{
	const struct socket_ends *own = &inquiry->evidence->socket;
	struct endpoint wanted = endpoint_make(own->family, own->local, own->local_port);

	if (call_is(inquiry, "bind") ? !endpoint_of(&wanted, &inquiry->evidence->input) :
				       !is_internet(own))
		return false;
	if (!wanted.port)
		return false;
	if (own->protocol)
		return say_port_holder(inquiry, &wanted, own->protocol);
	return say_port_holder(inquiry, &wanted, IPPROTO_TCP) ||
	       say_port_holder(inquiry, &wanted, IPPROTO_UDP);
}

bool port_is_privileged(struct inquiry *inquiry)
{
	const long usual_first_free = 1024;
	struct endpoint wanted;

	if (!endpoint_of(&wanted, &inquiry->evidence->input) || !wanted.port ||
	    !inquiry_lacks(inquiry, CAP_NET_BIND_SERVICE))
		return false;

	long first_free = network_sysctl(member_of(inquiry), "net/ipv4/ip_unprivileged_port_start");

	if (first_free < 0 && wanted.port < usual_first_free)
		return say(inquiry,
			   "uid %u lacks CAP_NET_BIND_SERVICE, which low ports such as %u need",
			   inquiry->credentials.euid, wanted.port);
	return wanted.port < first_free &&
	       say(inquiry,
		   "uid %u lacks CAP_NET_BIND_SERVICE, which port %u needs "
		   "(net.ipv4.ip_unprivileged_port_start is %ld)",
		   inquiry->credentials.euid, wanted.port, first_free);
}

bool address_is_foreign(struct inquiry *inquiry)
{
	char address[ENDPOINT_TEXT_BYTES];
	struct endpoint wanted;
	struct route route;

	if (!endpoint_of(&wanted, &inquiry->evidence->input) || endpoint_is_wildcard(&wanted) ||
	    IN6_IS_ADDR_LINKLOCAL(&wanted.address) ||
	    !route_find(&route, member_of(inquiry), &wanted) || route.is_local)
		return false;
	wanted.port = 0;
	return say(inquiry, "no interface in its network namespace has the address %s",
		   endpoint_text(&wanted, address));
}

bool route_is_missing(struct inquiry *inquiry)
{
	char address[ENDPOINT_TEXT_BYTES];
	struct endpoint peer;
	struct route route;

	if (!peer_of(inquiry, &peer) || !route_find(&route, member_of(inquiry), &peer) ||
	    route.error != inquiry->error)
		return false;
	peer.port = 0;
	endpoint_text(&peer, address);
	if (route.error == ENETUNREACH)
		return say(inquiry, "its network namespace has no route to %s", address);
	return say(inquiry, "the route to %s is of type %s", address,
		   route.error == EACCES ? "prohibit" :
		   route.error == EINVAL ? "blackhole" :
					   "unreachable");
}

/* Lists who waits on the peer's port. False unless the peer is in the caller's namespace. */
static bool list_local_servers(struct inquiry *inquiry, struct endpoint *peer, int protocol,
			       struct sockets *servers)
{
	pid_t member = member_of(inquiry);
	struct route route;

	return peer_of(inquiry, peer) && !endpoint_is_wildcard(peer) && peer->port &&
	       route_find(&route, member, peer) && route.is_local &&
	       sockets_list(servers, member, protocol,
			    protocol == IPPROTO_TCP ? LISTENING : UNCONNECTED, peer->port, 0);
}

static const struct socket_state *server_of(const struct sockets *servers,
					    const struct endpoint *peer)
{
	const struct socket_state *found = NULL;

	vector_for_each(server, servers)
		if (covers(&server->local, server->is_ipv6_only, peer) &&
		    (!found || server->queued > server->backlog))
			found = server;
	return found;
}

bool nobody_listens(struct inquiry *inquiry)
{
	/* Only TCP waits for the answer to a connect(). */
	int protocol = inquiry->evidence->socket.protocol  ?:
			       call_is(inquiry, "connect") ? IPPROTO_TCP :
							     0;
	char address[ENDPOINT_TEXT_BYTES];
	struct sockets servers = { 0 };
	struct endpoint peer;
	bool found = (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP) &&
		     list_local_servers(inquiry, &peer, protocol, &servers) &&
		     !server_of(&servers, &peer);

	if (found)
		say(inquiry, "nobody listens on %s%s", endpoint_text(&peer, address),
		    protocol == IPPROTO_UDP ? " (UDP)" : "");
	if (found && servers.count) {
		say(inquiry, ", but ");
		say_owners(inquiry, servers.items, protocol);
	}
	vector_free(&servers);
	return found;
}

/* A connection that got through can be the very one that fills the queue. */
static bool is_still_connecting(struct inquiry *inquiry, const struct endpoint *peer)
{
	uint64_t inode = descriptor_of(inquiry)->inode;
	struct sockets connecting = { 0 };
	bool found = false;

	sockets_list(&connecting, member_of(inquiry), IPPROTO_TCP, 1 << TCP_SYN_SENT, 0,
		     peer->port);
	vector_for_each(socket, &connecting)
		found |= !inode || socket->inode == inode;
	vector_free(&connecting);
	return found;
}

/* NULL if there is none. It points into @servers, which the caller frees. */
static const struct socket_state *local_tcp_server(struct inquiry *inquiry, struct endpoint *peer,
						   struct sockets *servers)
{
	if (!list_local_servers(inquiry, peer, IPPROTO_TCP, servers))
		return NULL;
	return server_of(servers, peer);
}

bool accept_queue_is_full(struct inquiry *inquiry)
{
	struct sockets servers = { 0 };
	struct endpoint peer;
	const struct socket_state *server = local_tcp_server(inquiry, &peer, &servers);
	bool found = server && server->queued > server->backlog &&
		     (inquiry->error != EINPROGRESS || is_still_connecting(inquiry, &peer));

	if (found) {
		say_owners(inquiry, server, IPPROTO_TCP);
		say(inquiry, ", but its accept queue is full: %u waiting, backlog %u",
		    server->queued, server->backlog);
		if (server->backlog == network_sysctl(member_of(inquiry), "net/core/somaxconn"))
			say(inquiry, ", which is net.core.somaxconn");
	}
	vector_free(&servers);
	return found;
}

bool server_is_local(struct inquiry *inquiry)
{
	struct sockets servers = { 0 };
	struct endpoint peer;
	const struct socket_state *server = local_tcp_server(inquiry, &peer, &servers);

	if (server)
		say_owners(inquiry, server, IPPROTO_TCP);
	if (server && server->queued)
		say(inquiry, ", and has not accepted %u connection%s", server->queued,
		    plural(server->queued));
	vector_free(&servers);
	return server;
}

/* What the errno itself says about the peer. */
bool peer_failed(struct inquiry *inquiry)
{
	const struct socket_ends *socket = &inquiry->evidence->socket;
	char address[ENDPOINT_TEXT_BYTES];
	struct endpoint peer;

	if (peer_of(inquiry, &peer)) {
		say(inquiry, "the peer %s", endpoint_text(&peer, address));
	} else if (socket->family == AF_UNIX && socket->peer_name_length) {
		say(inquiry, "the peer ");
		say_unix_name(inquiry, socket->peer_name, socket->peer_name_length);
	} else {
		return false;
	}
	inquiry->at_call = true;
	inquiry->caveat = NULL;
	switch (inquiry->error) {
	case ECONNRESET:
		return say(inquiry, " reset the connection");
	case ECONNREFUSED:
		return say(inquiry, " refused, or a firewall did so for it");
	case ETIMEDOUT:
		return say(inquiry, " did not answer in time");
	case EPIPE:
		return say(inquiry, " takes no more data: the connection is closed or shut down");
	case ECONNABORTED:
		return say(inquiry, " is cut off: this machine aborted the connection");
	default:
		return say(inquiry, " cannot be reached");
	}
}
