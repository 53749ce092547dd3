/* Waits on sockets: who is at the other end, and whose turn it is. */
#include <netinet/tcp.h>
#include <stdio.h>
#include <ttop/base/units.h>

#include "objects.h"

/* Linux picks the ports of outgoing connections from here on, unless it is told otherwise. */
#define FIRST_EPHEMERAL_PORT 32768

static bool endpoints_equal(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

static const struct socket_state *find_listener(const struct network *network,
						const struct endpoint *address)
{
	vector_for_each(listener, &network->listeners) {
		const struct endpoint *local = &(*listener)->local;

		if (local->port == address->port &&
		    (endpoint_is_wildcard(local) || endpoints_equal(local, address)))
			return *listener;
	}
	return NULL;
}

static const struct socket_state *find_other_end(const struct network *network,
						 const struct socket_state *own)
{
	vector_for_each(socket, &network->all)
		if (socket->protocol == own->protocol &&
		    (socket->peer.port ? endpoints_equal(&socket->local, &own->peer) &&
						 endpoints_equal(&socket->peer, &own->local) :
					 own->protocol == IPPROTO_UDP &&
						 endpoints_equal(&socket->local, &own->peer)))
			return socket;
	return NULL;
}

static void find_owners(struct wait_inquiry *inquiry, uint32_t inode, const char *relation)
{
	char link[32];

	snprintf(link, sizeof(link), "socket:[%u]", inode);
	inquiry->wait->relation = relation;
	inquiry->wait->has_all_holders =
		survey_holders(inquiry->survey, link, NULL, NULL, &inquiry->wait->holders);
}

static void find_accepter(struct wait_inquiry *inquiry, const struct socket_state *listener)
{
	find_owners(inquiry, listener->inode, "not yet accepted by");
	if (listener->backlog && listener->queued > listener->backlog)
		buffer_printf(&inquiry->wait->remark, "its accept queue of %u is full",
			      listener->backlog);
}

static void find_internet_peer(struct wait_inquiry *inquiry, const struct network *network,
			       const struct socket_state *socket, bool is_accepted)
{
	const struct socket_state *other = find_other_end(network, socket), *listener;
	struct route route;

	if (other && other->inode) {
		find_owners(inquiry, other->inode, is_accepted ? "opened by" : "served by");
		return;
	}
	listener = socket->protocol == IPPROTO_TCP ? find_listener(network, &socket->peer) : NULL;
	if (!listener || !route_find(&route, inquiry->call->tid, &socket->peer) || !route.is_local)
		return;
	if (inquiry->call->is_over)
		find_owners(inquiry, listener->inode, "served by");
	else
		find_accepter(inquiry, listener);
}

/* @network is NULL if the socket's state is unknown. */
static void describe_internet(struct wait_inquiry *inquiry, const struct network *network,
			      const struct socket_state *socket, enum direction direction)
{
	const char *protocol = socket->protocol == IPPROTO_TCP ? "TCP" : "UDP";
	struct wait *wait = inquiry->wait;
	char text[ENDPOINT_TEXT_BYTES];

	if (!socket->peer.port) {
		wait_set(wait, WAIT_LISTENER, NEEDS_WORK);
		buffer_printf(&wait->on, "%s listener %s", protocol,
			      endpoint_text(&socket->local, text));
		return;
	}

	bool is_accepted =
		wait->client || (socket->protocol == IPPROTO_TCP &&
				 (network ? find_listener(network, &socket->local) != NULL :
					    socket->local.port < FIRST_EPHEMERAL_PORT));
	enum tcp_turn turn = socket->turn;

	buffer_printf(&wait->on, "%s %s%s", protocol, is_accepted ? "client " : "",
		      endpoint_text(&socket->peer, text));
	if (socket->state == TCP_SYN_SENT) {
		wait->verb = "waits to connect to";
		wait->need = NEEDS_ANSWER;
	} else if (direction == WRITING) {
		wait->need = NEEDS_ANSWER;
		if (turn != TURN_UNKNOWN && socket->backlog)
			buffer_printf(&wait->remark, "%u bytes are not taken", socket->backlog);
	} else if (is_accepted) {
		wait->need = NEEDS_WORK;
		inquiry->owes_answer |= turn == TURN_HEARD_LAST;
	} else if (turn != TURN_HEARD_LAST && turn != TURN_PROBABLY_HEARD) {
		wait->need = NEEDS_ANSWER;
		wait->verb = "waits for an answer from";
		wait->silent_ns = socket->sent_ms * NS_PER_MS;
		wait->may_be_idle = turn != TURN_SPOKE_LAST;
	}
	if (inquiry->finds_holders && network)
		find_internet_peer(inquiry, network, socket, is_accepted);
	if (socket->state == TCP_SYN_SENT && !wait->remark.length)
		buffer_add_text(&wait->remark, "nothing answers");
	/* The kernel gives up on a connect, and programs on a datagram. */
	wait->is_timed |= socket->state == TCP_SYN_SENT || socket->protocol == IPPROTO_UDP;
}

static void add_unix_name(struct wait *wait, const char *kind, const char *name, size_t length)
{
	buffer_printf(&wait->on, "Unix %s ", kind);
	unix_name_format(&wait->on, name, length);
}

static void describe_unix(struct wait_inquiry *inquiry, const struct network *network,
			  const struct socket_state *socket, enum direction direction)
{
	const struct socket_state *peer = map_get(&network->by_inode, socket->peer_inode);
	struct wait *wait = inquiry->wait;
	const char *relation = "whose other end is held by";

	if (socket->state == TCP_LISTEN || (socket->state == TCP_CLOSE && socket->name_length)) {
		wait_set(wait, WAIT_LISTENER, NEEDS_WORK);
		add_unix_name(wait, "listener", socket->name, socket->name_length);
		return;
	}
	if (peer && peer->name_length) {
		add_unix_name(wait, "socket", peer->name, peer->name_length);
		wait->need = NEEDS_ANSWER;
		wait->may_be_idle = direction == READING && !socket->backlog;
		relation = "served by";
	} else if (socket->name_length) {
		add_unix_name(wait, "client of", socket->name, socket->name_length);
		wait->need = NEEDS_WORK;
		relation = "opened by";
	} else {
		buffer_printf(&wait->on, "socket:[%u]", socket->inode);
	}
	if (direction == WRITING)
		wait->need = NEEDS_ANSWER;
	if (!inquiry->finds_holders || !socket->peer_inode)
		return;
	if (peer && peer->state == TCP_LISTEN)
		find_accepter(inquiry, peer);
	else
		find_owners(inquiry, socket->peer_inode, relation);
	/* Like a pipe to oneself, this is how an event loop gets woken. */
	if (direction == READING && wait->holders.count == 1 &&
	    wait->holders.items[0] == inquiry->call->pid) {
		wait->need = NEEDS_WORK;
		wait->has_all_holders = false;
	}
}

/* A process on this machine connects from the address that it connects to, or from loopback. */
static bool has_local_peer(const struct socket_state *socket)
{
	const struct in6_addr *peer = &socket->peer.address;

	return IN6_ARE_ADDR_EQUAL(peer, &socket->local.address) || IN6_IS_ADDR_LOOPBACK(peer) ||
	       (IN6_IS_ADDR_V4MAPPED(peer) && peer->s6_addr[12] == IN_LOOPBACKNET);
}

void describe_socket(struct wait_inquiry *inquiry, uint32_t inode,
		     const struct noted_descriptor *descriptor, enum direction direction)
{
	const struct socket_ends *noted = descriptor ? &descriptor->socket : NULL;
	const struct network *network =
		inquiry->survey ? survey_network(inquiry->survey, inquiry->call->tid) : NULL;
	const struct socket_state *socket = network ? map_get(&network->by_inode, inode) : NULL;
	struct wait *wait = inquiry->wait;

	wait->verb = direction == WRITING ? "waits to send to" : NULL;
	wait_set(wait, WAIT_SOCKET, direction == WRITING ? NEEDS_ANSWER : NEEDS_UNKNOWN);
	if (noted && (noted->family == AF_INET || noted->family == AF_INET6)) {
		const struct socket_state ends = {
			.protocol = noted->protocol == IPPROTO_UDP ? IPPROTO_UDP : IPPROTO_TCP,
			.local = endpoint_make(noted->family, noted->local, noted->local_port),
			.peer = endpoint_make(noted->family, noted->peer, noted->peer_port),
		};

		if (descriptor->was_accepted && ends.protocol == IPPROTO_TCP && ends.peer.port)
			wait->client = has_local_peer(&ends) ? CLIENT_LOCAL : CLIENT_REMOTE;
		describe_internet(inquiry, network && network->all.count ? network : NULL, &ends,
				  direction);
	} else if (socket && socket->protocol) {
		describe_internet(inquiry, network, socket, direction);
	} else if (socket) {
		describe_unix(inquiry, network, socket, direction);
	} else if (noted && noted->peer_name_length) {
		add_unix_name(wait, "socket", noted->peer_name, noted->peer_name_length);
		wait->need = NEEDS_ANSWER;
	} else {
		buffer_printf(&wait->on, "socket:[%u]", inode);
	}
}

bool describe_unix_connect(struct wait_inquiry *inquiry)
{
	const size_t head = offsetof(struct sockaddr_un, sun_path);
	struct sockaddr_un address = { 0 };
	size_t size = MIN((uint32_t)inquiry->call->args[2], sizeof(address));

	if (size <= head || !wait_read(inquiry, inquiry->call->args[1], &address, size) ||
	    address.sun_family != AF_UNIX)
		return false;

	size_t length = *address.sun_path ? strnlen(address.sun_path, size - head) : size - head;

	add_unix_name(inquiry->wait, "socket", address.sun_path, length);
	if (!inquiry->finds_holders)
		return true;
	vector_for_each(socket, &survey_network(inquiry->survey, inquiry->call->tid)->all) {
		size_t own = *socket->name ? strnlen(socket->name, socket->name_length) :
					     socket->name_length;

		if (socket->state == TCP_LISTEN && own == length &&
		    !memcmp(socket->name, address.sun_path, length)) {
			find_accepter(inquiry, socket);
			break;
		}
	}
	return true;
}
