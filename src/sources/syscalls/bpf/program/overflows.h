/* Tells a server, when it next takes from a socket, that the socket's queue has overflowed. */
#pragma once

#include "socket_failures.h"

#define OVERFLOW_INTERVAL_NS 1000000000

struct overflow {
	__u64 inode, reported_ns;
	__u32 dropped, reported;
	bool by_shared_limit;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, struct overflow);
} overflows SEC(".maps");

static __always_inline struct overflow *overflow_of(__u64 socket, __u64 inode)
{
	struct overflow *known = bpf_map_lookup_elem(&overflows, &socket), first = { inode };

	if (known && known->inode == inode)
		return known;
	bpf_map_update_elem(&overflows, &socket, &first, BPF_ANY);
	return bpf_map_lookup_elem(&overflows, &socket);
}

SEC("raw_tp")
int datagram_finds_no_room(__u64 *context)
{
	struct overflow *overflow = overflow_of(context[1], inode_of_socket(context[1]));

	if (!overflow)
		return 0;
	__sync_fetch_and_add(&overflow->dropped, 1);
	overflow->by_shared_limit = (int)context[0] == -ENOBUFS;
	return 0;
}

/* For an accept() or a receive on UDP that has succeeded. Returns whether a record is pending. */
__noinline int report_overflow(const struct socket_call *call)
{
	struct record_builder *builder = this_builder();
	struct overflow_note note = {};
	struct overflow *overflow;

	if (!call || !builder || !rules.network)
		return false;

	__u64 socket = call->socket;

	note.of_listener = call->use == ACCEPTS;
	if (note.of_listener) {
		note.limit = SOCKET_STATE(socket, sk_max_ack_backlog);
		/* A full queue holds one more than the backlog, and that one was just taken. */
		if (SOCKET_STATE(socket, sk_ack_backlog) < note.limit ||
		    !(overflow = overflow_of(socket, call->inode)))
			return false;
		overflow->dropped = SOCKET_STATE(socket, sk_drops.counter);
	} else {
		overflow = bpf_map_lookup_elem(&overflows, &socket);
		if (!overflow || overflow->inode != call->inode)
			return false;
		note.limit = overflow->by_shared_limit ? 0 : SOCKET_STATE(socket, sk_rcvbuf);
	}
	note.count = overflow->dropped - overflow->reported;
	if (!note.count || call->now_ns - overflow->reported_ns < OVERFLOW_INTERVAL_NS)
		return false;
	overflow->reported += note.count;
	overflow->reported_ns = call->now_ns;

	struct socket_failure failure = { socket, 0, RECORD_DROP, ENOBUFS, sizeof(note) };

	if (!queue_socket_failure(&failure))
		return false;
	builder->note.overflow = note;
	return true;
}
