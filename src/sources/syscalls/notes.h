/* What the BPF program adds to the records of failures that no syscall returns. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* The most of a netlink reply that is copied. */
#define NOTE_MESSAGE_BYTES 2048
/* A DNS header, and a question with the longest name. */
#define DNS_QUESTION_BYTES 272
#define DNS_PORT 53
#define INTERNET_ADDRESS_BYTES 28
/* Stands in for the errno of a name server's negative answer. */
#define ERROR_IN_ANSWER 4095

/* How a native call uses a socket. */
enum socket_use {
	USES_NO_SOCKET,
	SENDS_BUFFER,
	SENDS_BUFFER_TO,
	SENDS_VECTOR,
	SENDS_MESSAGE,
	SENDS_MESSAGES,
	RECEIVES_BUFFER,
	RECEIVES_BUFFER_FROM,
	RECEIVES_VECTOR,
	RECEIVES_MESSAGE,
	RECEIVES_MESSAGES,
	ACCEPTS,
	CLOSES,
	WAITS_FOR_LISTED, /* poll() */
	WAITS_FOR_ANY,	  /* the descriptors are not looked at */
};

#define SOCKET_USE_NUMBERS 512

/* For RECORD_SUBMISSION and RECORD_COMPLETION. */
struct uring_note {
	__u64 request; /* its address in the kernel */
	__u32 tid;     /* of the submitter */
	__u32 padding;
};

/* For RECORD_ABANDONED. */
struct abandoned_note {
	__u32 sent_bytes, unacknowledged_bytes;
	bool was_connecting;
	__u8 peer[INTERNET_ADDRESS_BYTES]; /* zeros for the socket's own */
};

/* For RECORD_DROP. */
struct overflow_note {
	__u32 count;
	__u32 limit; /* the backlog, or the receive buffer's size; 0 for net.ipv4.udp_mem */
	bool of_listener;
};

/* For RECORD_LOOKUP: a query, or the start of its answer. */
struct dns_note {
	__u8 server[INTERNET_ADDRESS_BYTES]; /* zeros for the socket's peer */
	__u32 size;
	__u8 message[DNS_QUESTION_BYTES];
};

/* RECORD_NETLINK has the reply as it was received. */
union note {
	struct uring_note uring;
	struct abandoned_note abandoned;
	struct overflow_note overflow;
	struct dns_note dns;
	__u8 netlink[NOTE_MESSAGE_BYTES];
};
