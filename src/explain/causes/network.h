/* What the rules about Internet sockets share. */
#pragma once

#include "rules.h"
#include "src/explain/facts/socket_state.h"

/* A process in the network namespace of the call's socket; 0 if there is none. */
pid_t member_of(struct inquiry *inquiry);
/* The address that the call was given, or else the one that its socket is connected to. */
bool peer_of(const struct inquiry *inquiry, struct endpoint *peer);
/* Names the process that listens at the peer's address, if that is in the caller's network. */
cause_rule server_is_local;
