/* Follows DNS queries over UDP to their answers, or to the moment that the program gives up. */
#pragma once

#include <bpf/bpf_endian.h>

#include "socket_failures.h"

/* A resolver asks for the IPv4 and the IPv6 address at once. */
#define OPEN_QUERIES 2

struct dns_header {
	__be16 id;
	__u8 flags, code;
	__be16 questions, answers;
	__be16 unused[2];
};

#define DNS_IS_ANSWER 0x80
#define DNS_OPCODE 0x78
#define DNS_IS_TRUNCATED 0x02
#define DNS_CODE 0x0f

struct query {
	__u64 sent_ns; /* 0 if it is not open */
	struct dns_note note;
};

struct lookups {
	__u64 inode;
	struct query queries[OPEN_QUERIES];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 512);
	__type(key, __u64);
	__type(value, struct lookups);
} lookups SEC(".maps");

/* Too large for the stack. */
static struct lookups no_lookups;

static __always_inline struct lookups *lookups_of(const struct socket_call *call)
{
	__u64 socket = call->socket;
	struct lookups *open = bpf_map_lookup_elem(&lookups, &socket);

	return open && open->inode == call->inode ? open : NULL;
}

static __always_inline bool has_id(const struct query *query, const struct dns_header *header)
{
	return query->sent_ns && *(const __be16 *)query->note.message == header->id;
}

static __always_inline void copy_message(struct dns_note *note, const struct message *message)
{
	__u64 size = at_most(message->size, DNS_QUESTION_BYTES);

	bpf_probe_read_user(note->message, size, (void *)message->data);
	note->size = size;
	/* Without an address, this leaves zeros. */
	bpf_probe_read_user(note->server, sizeof(note->server), (void *)message->address);
}

/* False unless it is a DNS message of a query, to or from a name server's port. */
__noinline int read_dns_header(struct dns_header *header, const struct message *message,
			       __u64 socket)
{
	__be16 port = BPF_CORE_READ((struct sock *)socket, __sk_common.skc_dport);

	if (!header || !message || message->only_peeked || message->size <= sizeof(*header))
		return false;
	if (message->address)
		bpf_probe_read_user(&port, sizeof(port), (void *)message->address + sizeof(__u16));
	return port == bpf_htons(DNS_PORT) &&
	       !bpf_probe_read_user(header, sizeof(*header), (void *)message->data) &&
	       !(header->flags & DNS_OPCODE) && header->questions == bpf_htons(1);
}

/* Closes the socket's queries, and queues a failure for the first. Returns whether it did. */
__noinline int fail_lookups(const struct socket_call *call, __u32 error)
{
	struct lookups *open = call ? lookups_of(call) : NULL;
	struct record_builder *builder = this_builder();

	if (!open || !builder)
		return false;

	const struct query *query = &open->queries[!open->queries[0].sent_ns];
	struct socket_failure failure = { call->socket, query->sent_ns, RECORD_LOOKUP, error,
					  sizeof(query->note) };

	if (!failure.start_ns ||
	    (error == ETIMEDOUT && (call->now_ns - failure.start_ns < SHORTEST_WAIT_NS ||
				    SOCKET_STATE(call->socket, sk_receive_queue.qlen))))
		return false;
	open->queries[0].sent_ns = open->queries[1].sent_ns = 0;
	if (!queue_socket_failure(&failure))
		return false;
	bpf_probe_read_kernel(&builder->note.dns, sizeof(query->note), &query->note);
	return true;
}

/* Returns whether a record is pending. */
__noinline int note_query(const struct socket_call *call, struct task_state *state, __u32 index)
{
	struct dns_header header = {};
	struct message message = {};
	bool is_pending = false;

	if (!call || !state)
		return false;
	locate_message(&message, call, index);
	if (!read_dns_header(&header, &message, call->socket) || header.flags & DNS_IS_ANSWER)
		return false;

	__u64 socket = call->socket;
	struct lookups *open = lookups_of(call);

	if (!open) {
		bpf_map_update_elem(&lookups, &socket, &no_lookups, BPF_ANY);
		open = bpf_map_lookup_elem(&lookups, &socket);
		if (!open)
			return false;
		open->inode = call->inode;
	}
	/* To ask again is to give up on the earlier try. Some ask several servers at once. */
	if (has_id(&open->queries[0], &header) || has_id(&open->queries[1], &header)) {
		is_pending = !index && fail_lookups(call, ETIMEDOUT);
		if (open->queries[0].sent_ns || open->queries[1].sent_ns)
			return false;
	}

	struct query *query = &open->queries[open->queries[1].sent_ns < open->queries[0].sent_ns];

	query->sent_ns = call->now_ns;
	copy_message(&query->note, &message);
	state->asked_fd = call->args[0] + 1;
	return is_pending;
}

/* Returns whether a record is pending. */
__noinline int note_answer(const struct socket_call *call, __u32 index)
{
	struct lookups *open = call ? lookups_of(call) : NULL;
	struct record_builder *builder = this_builder();
	struct dns_header header = {};
	struct message message = {};

	if (!open || !builder)
		return false;
	locate_message(&message, call, index);
	if (!read_dns_header(&header, &message, call->socket) || !(header.flags & DNS_IS_ANSWER))
		return false;

	struct socket_failure failure = { call->socket, 0, RECORD_LOOKUP, ERROR_IN_ANSWER,
					  sizeof(struct dns_note) };

	for (int i = 0; i < OPEN_QUERIES; i++) {
		struct query *query = &open->queries[i];

		if (!has_id(query, &header))
			continue;
		failure.start_ns = query->sent_ns;
		query->sent_ns = 0;
	}
	if (header.flags & DNS_IS_TRUNCATED || (!(header.code & DNS_CODE) && header.answers) ||
	    !queue_socket_failure(&failure))
		return false;
	copy_message(&builder->note.dns, &message);
	return true;
}

/* For a call on a UDP socket. Returns whether a record is pending. */
__noinline int follow_lookups(const struct socket_call *call, struct task_state *state)
{
	if (!call || !rules.network)
		return false;

	__s64 error = -call->result;
	bool is_list = call->use == SENDS_MESSAGES || call->use == RECEIVES_MESSAGES;
	bool has_second = is_list && call->result > 1, is_pending;

	/* A firewall answers a send with EPERM. */
	if (error == ECONNREFUSED || error == EHOSTUNREACH || error == ENETUNREACH ||
	    error == EPERM)
		return (is_sending(call) && note_query(call, state, 0)) ||
		       fail_lookups(call, error);
	if (error >= 0)
		return false;
	if (!is_sending(call))
		return note_answer(call, 0) || (has_second && note_answer(call, 1));
	is_pending = note_query(call, state, 0);
	if (has_second)
		note_query(call, state, 1);
	return is_pending;
}
