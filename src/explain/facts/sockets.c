#include "sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/map.h>
#include <unistd.h>

#include "namespaces.h"
#include "proc_net.h"

#define MAX_SOCKETS 65536

/* A socket stays in the namespace where it was made. */
static int open_netlink(pid_t member, int protocol)
{
	int own = namespace_enter(member, "net");

	if (own < 0)
		return -1;

	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);

	namespace_leave(own);
	return fd;
}

typedef void reply_reader(void *context, struct nlmsghdr *reply);

/* Returns 0, the kernel's errno, or -1 if the kernel could not be asked. */
static int ask_kernel(pid_t member, int protocol, struct nlmsghdr *request,
		      reply_reader *read_reply, void *context)
{
	int fd = open_netlink(member, protocol), result = -1;
	bool goes_on = fd >= 0 && send(fd, request, request->nlmsg_len, 0) > 0;
	union {
		struct nlmsghdr first;
		char bytes[32 * KIB];
	} room;

	/* The kernel has queued each part by the time that it is asked for. */
	for (ssize_t left; goes_on && (left = recv(fd, &room, sizeof(room), MSG_DONTWAIT)) > 0;) {
		for (struct nlmsghdr *reply = &room.first; goes_on && NLMSG_OK(reply, left);
		     reply = NLMSG_NEXT(reply, left)) {
			goes_on = reply->nlmsg_type >= NLMSG_MIN_TYPE;
			if (goes_on)
				read_reply(context, reply);
			else
				result = -*(int *)NLMSG_DATA(reply);
		}
	}
	file_close(&fd);
	return result;
}

/* The payload of the attribute @type behind a reply's head of @head_size; NULL if it is absent. */
static const void *attribute_of(struct nlmsghdr *reply, size_t head_size, int type, size_t *size)
{
	struct rtattr *attribute = (void *)((char *)NLMSG_DATA(reply) + NLMSG_ALIGN(head_size));

	for (long left = (long)NLMSG_PAYLOAD(reply, head_size); RTA_OK(attribute, left);
	     attribute = RTA_NEXT(attribute, left)) {
		*size = RTA_PAYLOAD(attribute);
		if (attribute->rta_type == type)
			return RTA_DATA(attribute);
	}
	return NULL;
}

static void add_internet_socket(void *context, struct nlmsghdr *reply)
{
	const struct inet_diag_msg *socket = NLMSG_DATA(reply);
	const struct inet_diag_sockid *id = &socket->id;
	struct sockets *sockets = context;
	size_t size = 0;
	const uint8_t *ipv6_only = attribute_of(reply, sizeof(*socket), INET_DIAG_SKV6ONLY, &size);
	const void *details = attribute_of(reply, sizeof(*socket), INET_DIAG_INFO, &size);

	if (sockets->count == MAX_SOCKETS)
		return;

	struct socket_state state = {
		socket->idiag_inode,
		socket->idiag_state,
		socket->idiag_rqueue,
		socket->idiag_wqueue,
		endpoint_make(socket->idiag_family, id->idiag_src, ntohs(id->idiag_sport)),
		ipv6_only && *ipv6_only,
		.peer = endpoint_make(socket->idiag_family, id->idiag_dst, ntohs(id->idiag_dport)),
	};

	state.turn = tcp_turn_of(details, size, &state.sent_ms);
	vector_push(sockets, state);
}

static bool list_internet(struct sockets *out, pid_t member, int protocol, uint32_t states,
			  uint16_t local_port, uint16_t peer_port)
{
	struct {
		struct nlmsghdr head;
		struct inet_diag_req_v2 body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP },
		      { AF_INET, (uint8_t)protocol, 1 << (INET_DIAG_INFO - 1),
			.idiag_states = states, .id = { htons(local_port), htons(peer_port) } } };

	if (ask_kernel(member, NETLINK_SOCK_DIAG, &request.head, add_internet_socket, out))
		return proc_net_list(out, member, protocol, states, local_port, peer_port);
	request.body.sdiag_family = AF_INET6;
	return !ask_kernel(member, NETLINK_SOCK_DIAG, &request.head, add_internet_socket, out);
}

bool sockets_list(struct sockets *out, pid_t member, int protocol, uint32_t states,
		  uint16_t local_port, uint16_t peer_port)
{
	size_t first = out->count;
	bool is_listed = list_internet(out, member, protocol, states, local_port, peer_port);

	for (size_t i = first; i < out->count; i++)
		out->items[i].protocol = (uint8_t)protocol;
	return is_listed;
}

struct unix_listing {
	struct sockets *sockets;
	bool wants_all;
	struct map listeners; /* by the inodes of the clients that they have not accepted */
};

static void note_clients(struct unix_listing *listing, struct nlmsghdr *reply)
{
	const struct unix_diag_msg *listener = NLMSG_DATA(reply);
	size_t size;
	const uint32_t *clients = attribute_of(reply, sizeof(*listener), UNIX_DIAG_ICONS, &size);

	for (size_t i = 0; clients && i < size / sizeof(*clients); i++)
		if (listener->udiag_ino)
			map_put(&listing->listeners, clients[i],
				(void *)(uintptr_t)listener->udiag_ino);
}

static void add_unix_socket(void *context, struct nlmsghdr *reply)
{
	const struct unix_diag_msg *socket = NLMSG_DATA(reply);
	struct socket_state state = { socket->udiag_ino, socket->udiag_state };
	struct unix_listing *listing = context;
	size_t size;
	const struct unix_diag_vfs *file =
		attribute_of(reply, sizeof(*socket), UNIX_DIAG_VFS, &size);
	const struct unix_diag_rqlen *queue =
		attribute_of(reply, sizeof(*socket), UNIX_DIAG_RQLEN, &size);
	const uint32_t *peer = attribute_of(reply, sizeof(*socket), UNIX_DIAG_PEER, &size);
	const char *name = attribute_of(reply, sizeof(*socket), UNIX_DIAG_NAME, &size);

	if ((!name && !listing->wants_all) || !queue || listing->sockets->count == MAX_SOCKETS)
		return;
	if (name) {
		state.name_length = MIN(size, sizeof(state.name));
		memcpy(state.name, name, state.name_length);
	}
	state.file_inode = file ? file->udiag_vfs_ino : 0;
	state.peer_inode = peer ? *peer : 0;
	state.queued = queue->udiag_rqueue;
	state.backlog = queue->udiag_wqueue;
	vector_push(listing->sockets, state);
	note_clients(listing, reply);
}

static bool list_unix(struct sockets *out, pid_t member, bool wants_all)
{
	const uint32_t shown = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS | UDIAG_SHOW_RQLEN;
	struct unix_listing listing = { out, wants_all };
	struct {
		struct nlmsghdr head;
		struct unix_diag_req body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP },
		      { AF_UNIX, .udiag_states = wants_all ? ~0u : 1 << TCP_LISTEN | 1 << TCP_CLOSE,
			.udiag_show =
				shown | (wants_all ? UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS : 0) } };
	bool is_listed =
		!ask_kernel(member, NETLINK_SOCK_DIAG, &request.head, add_unix_socket, &listing);

	vector_for_each(socket, out)
		if (!socket->peer_inode)
			socket->peer_inode =
				(uint32_t)(uintptr_t)map_get(&listing.listeners, socket->inode);
	map_free(&listing.listeners, NULL);
	return is_listed || proc_net_list_unix(out, member);
}

bool sockets_list_unix(struct sockets *out, pid_t member)
{
	return list_unix(out, member, false);
}

bool sockets_list_all_unix(struct sockets *out, pid_t member)
{
	return list_unix(out, member, true);
}

static void read_route(void *context, struct nlmsghdr *reply)
{
	struct route *route = context;
	const struct rtmsg *found = NLMSG_DATA(reply);

	route->is_local = found->rtm_type == RTN_LOCAL;
	route->is_broadcast = found->rtm_type == RTN_BROADCAST;
}

bool route_find(struct route *route, pid_t member, const struct endpoint *destination)
{
	size_t offset = endpoint_is_ipv4(destination) ? IPV4_OFFSET : 0;
	size_t size = sizeof(destination->address) - offset;
	struct {
		struct nlmsghdr head;
		struct rtmsg body;
		struct rtattr attribute;
		struct in6_addr address;
	} request = { { (uint32_t)(sizeof(request) - offset), RTM_GETROUTE,
			NLM_F_REQUEST | NLM_F_ACK },
		      { offset ? AF_INET : AF_INET6, (uint8_t)(8 * size) },
		      { (uint16_t)RTA_LENGTH(size), RTA_DST } };

	memcpy(&request.address, destination->address.s6_addr + offset, size);
	*route = (struct route){ 0 };
	route->error = ask_kernel(member, NETLINK_ROUTE, &request.head, read_route, route);
	return route->error >= 0;
}
