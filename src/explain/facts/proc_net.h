/*
 * Sockets from /proc/PID/net, for kernels that lack the diag modules. That is slower, and tells
 * neither a listener's backlog, nor IPV6_V6ONLY, nor the inode of a Unix socket's file.
 */
#pragma once

#include "socket_state.h"

/* As sockets_list() and sockets_list_unix(). */
bool proc_net_list(struct sockets *out, pid_t member, int protocol, uint32_t states,
		   uint16_t local_port, uint16_t peer_port);
bool proc_net_list_unix(struct sockets *out, pid_t member);
