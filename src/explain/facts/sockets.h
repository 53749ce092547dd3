/* The sockets and routes of a network namespace, from the kernel's own tables. No packet is sent.
 */
#pragma once

#include <netinet/in.h>
#include <sys/un.h>
#include <ttop/base/vector.h>

/* An IPv4 address is held as ::ffff:a.b.c.d, so that the two families compare. */
struct endpoint {
	struct in6_addr address;
	uint16_t port;
};

#define ENDPOINT_TEXT_BYTES (INET6_ADDRSTRLEN + sizeof("[]:65535"))
#define UNIX_NAME_BYTES sizeof(((struct sockaddr_un *)NULL)->sun_path)

struct endpoint endpoint_make(int family, const void *address, uint16_t port);
/* False unless it is an Internet address. */
bool endpoint_of(struct endpoint *endpoint, const struct sockaddr_storage *address);
bool endpoint_is_ipv4(const struct endpoint *endpoint);
bool endpoint_is_wildcard(const struct endpoint *endpoint);
/* "127.0.0.1:80" or "[::1]:80"; without the port if that is 0. Returns @text. */
const char *endpoint_text(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_BYTES]);

struct socket_state {
	uint32_t inode;		  /* 0 if no process owns it any longer */
	uint8_t state;		  /* TCP_LISTEN and so on, whatever the protocol */
	uint32_t queued, backlog; /* of a listener */
	struct endpoint local;
	bool is_ipv6_only;
	/* A Unix socket's address, and the inode of its file. */
	char name[UNIX_NAME_BYTES];
	size_t name_length;
	uint32_t file_inode;
};

struct sockets {
	VECTOR_FIELDS(struct socket_state);
};

/* These look into the namespace of process @member, and return false if they cannot. */

/* Adds the sockets of both families in the bit set @states. A port of 0 matches any. */
bool sockets_list(struct sockets *out, pid_t member, int protocol, uint32_t states,
		  uint16_t local_port, uint16_t peer_port);
/* Adds the Unix sockets that have an address and no peer. */
bool sockets_list_unix(struct sockets *out, pid_t member);

/* A number in /proc/sys, such as "net/core/somaxconn"; -1 if it cannot be read. */
long network_sysctl(pid_t member, const char *name);

struct route {
	int error; /* why there is none, or 0 */
	bool is_local;
};

bool route_find(struct route *route, pid_t member, const struct endpoint *destination);
