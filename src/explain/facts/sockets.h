/* The sockets and routes of a network namespace, from the kernel's tables. No packet is sent. */
#pragma once

#include "socket_state.h"

/* These look into the namespace of process @member, and return false if they cannot. */

/* Adds the sockets of both families in the bit set @states. A port of 0 matches any. */
bool sockets_list(struct sockets *out, pid_t member, int protocol, uint32_t states,
		  uint16_t local_port, uint16_t peer_port);
/* Adds the Unix sockets that have an address and no peer. */
bool sockets_list_unix(struct sockets *out, pid_t member);
/* Adds the connected ones too, where the kernel has its diag module. */
bool sockets_list_all_unix(struct sockets *out, pid_t member);

struct route {
	int error; /* why there is none, or 0 */
	bool is_local, is_broadcast;
};

bool route_find(struct route *route, pid_t member, const struct endpoint *destination);
