/* Addresses, and what is known of a socket. */
#pragma once

#include <netinet/in.h>
#include <sys/un.h>
#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

#include "tcp_turn.h"

/* An IPv4 address is held as ::ffff:a.b.c.d, so that the two families compare. */
struct endpoint {
	struct in6_addr address;
	uint16_t port;
};

#define IPV4_OFFSET 12
#define ENDPOINT_TEXT_BYTES (INET6_ADDRSTRLEN + sizeof("[]:65535"))
#define UNIX_NAME_BYTES sizeof(((struct sockaddr_un *)NULL)->sun_path)

struct endpoint endpoint_make(int family, const void *address, uint16_t port);
/* False unless it is an Internet address. */
bool endpoint_of(struct endpoint *endpoint, const struct sockaddr_storage *address);
bool endpoint_is_ipv4(const struct endpoint *endpoint);
bool endpoint_is_wildcard(const struct endpoint *endpoint);
/* "127.0.0.1:80" or "[::1]:80"; without the port if that is 0. Returns @text. */
const char *endpoint_text(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_BYTES]);
/* A Unix socket's path, or "@" and its abstract name. */
void unix_name_format(struct buffer *out, const char *name, size_t length);

struct socket_state {
	uint32_t inode;		  /* 0 if no process owns it any longer */
	uint8_t state;		  /* TCP_LISTEN and so on, whatever the protocol */
	uint32_t queued, backlog; /* of a listener; else the bytes to be read and to be sent */
	struct endpoint local;
	bool is_ipv6_only;
	/* A Unix socket's address, and the inode of its file if that is known. */
	char name[UNIX_NAME_BYTES];
	size_t name_length;
	uint32_t file_inode;
	/* A Unix socket's peer, or the listener that has yet to accept it; 0 if unknown. */
	uint32_t peer_inode;

	uint8_t protocol; /* 0 for a Unix socket */
	struct endpoint peer;
	enum tcp_turn turn;
	uint32_t sent_ms; /* how long ago, if the turn is known */
};

struct sockets {
	VECTOR_FIELDS(struct socket_state);
};
