/* What an event is about, as text that a comparison can use. */
#pragma once

#include <ttop/event/event.h>

/* The kernel hands out ports from here on to sockets that ask for none. */
#define FIRST_EPHEMERAL_PORT 32768

/* Adds @path, after @base if it is relative, without "//", "." and "..". @base may be NULL. */
void subject_add_path(struct buffer *out, const char *path, const char *base);
/*
 * Adds the event's path, address or name; else its descriptor's file, or the kind of that, such as
 * "pipe". Returns whether it is a relative path.
 */
bool subject_add(struct buffer *out, const struct event *event);
/* The port of "10.0.0.1:80" or "[::1]:80"; -1 for all other text. */
int subject_port(const char *subject);
/* Of the internet or of a Unix socket. */
bool subject_is_address(const char *subject);
/* The local port of a descriptor's file such as "TCP:10.0.0.1:80->10.0.0.2:4711"; else -1. */
int socket_local_port(const char *file);

/* The name of the event's program, whichever of its threads it happened in. */
void subject_add_program(struct buffer *out, const struct event *event);
/* The name of the event's call, the same on all architectures: "open" for openat. */
const char *subject_call_family(const struct event *event);
