/* What travels on the socket between ttop and a parser. */
#pragma once

#include <ttop/base/buffer.h>

enum message_kind {
	MESSAGE_SPAWN,	  /* to the spawner, with the parser's socket. Its number is a niceness. */
	MESSAGE_READY,	  /* the parser's pid, sent before it has seen a file */
	MESSAGE_REFUSED,  /* in place of that: an errno */
	MESSAGE_QUESTION, /* it may come with a descriptor */
	MESSAGE_ANSWER,
	MESSAGE_OPEN,	/* the parser wants a debug file: the pid of a root, and a path */
	MESSAGE_OPENED, /* with the descriptor, if there is such a file */
	MESSAGE_ENDED,	/* from the spawner: the parser's wait status */
};

/* So many bytes follow. */
struct message {
	uint32_t kind;
	int32_t number;
	uint64_t size;
};

/* @fd may be -1. False if the other side is gone, or does not read. */
bool message_send(int socket, struct message message, const void *bytes, int fd);
/* For those who trust the sender. It replaces @bytes, and sets @fd to a descriptor or -1. */
bool message_receive(int socket, struct message *message, struct buffer *bytes, int *fd);
