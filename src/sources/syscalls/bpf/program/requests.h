/* Notices a client that closes a socket while it still waits for the connection or an answer. */
#pragma once

#include "socket_failures.h"

/* Sends that are further apart are not one request. */
#define REQUEST_PAUSE_NS 100000000
/* A close belongs to a wait that ended at most this long before. */
#define CLOSE_DELAY_NS 1000000000
/* An idle client still sends acknowledgements and pings, which are smaller than this. */
#define CONTROL_MESSAGE_BYTES 48

/* What a client has sent since it last received anything. */
struct request {
	__u64 inode;
	__u64 start_ns; /* 0 if it has sent nothing */
	__u64 last_send_ns;
	__u64 resumed_ns; /* when it sent again after a pause, as a farewell does */
	__u64 waited_ns;  /* when a wait for this very socket last ended in vain */
	__u32 bytes, pid;
	__u8 peer[INTERNET_ADDRESS_BYTES]; /* of a datagram; zeros for the socket's own */
	bool is_connecting, was_answered, is_one_way, is_datagram;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct request);
} requests SEC(".maps");

/* When a wait of the process for unknown descriptors last ended in vain; with the main thread. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u64);
} vain_waits SEC(".maps");

static __always_inline __u64 *vain_wait_of_process(__u64 flags)
{
	return bpf_task_storage_get(&vain_waits, bpf_get_current_task_btf()->group_leader, NULL,
				    flags);
}

static __always_inline struct request *request_of(__u64 socket, __u64 inode)
{
	struct request *request = bpf_map_lookup_elem(&requests, &socket);

	return request && request->inode == inode ? request : NULL;
}

/* Only the side that connected counts its SYN among the acknowledged bytes. */
static __always_inline bool is_tcp_client(struct tcp_sock *tcp)
{
	__u32 in_flight = BPF_CORE_READ(tcp, snd_nxt) - BPF_CORE_READ(tcp, snd_una);

	return BPF_CORE_READ(tcp, bytes_acked) + in_flight ==
	       BPF_CORE_READ(tcp, bytes_sent) - BPF_CORE_READ(tcp, bytes_retrans) + 1;
}

static __always_inline bool is_udp(struct sock *socket)
{
	return BPF_CORE_READ(socket, sk_protocol) == IPPROTO_UDP;
}

static __always_inline bool is_client(struct sock *socket)
{
	const int chose_its_port = 8;
	struct sock___state *state = (struct sock___state *)socket;
	struct unix_sock *own = (struct unix_sock *)socket;

	if (is_udp(socket))
		return !(BPF_CORE_READ_BITFIELD_PROBED(state, sk_userlocks) & chose_its_port);
	if (BPF_CORE_READ(socket, __sk_common.skc_family) != AF_UNIX)
		return is_tcp_client((struct tcp_sock *)socket);
	if (!bpf_core_type_exists(struct unix_sock))
		return false;

	struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(own, peer);

	return !BPF_CORE_READ(own, addr) && BPF_CORE_READ(peer, addr);
}

__noinline int note_datagram_peer(struct request *request, const struct socket_call *call)
{
	struct message message = {};

	if (!request)
		return 0;
	locate_message(&message, call, 0);
	/* Without an address, this leaves zeros. */
	bpf_probe_read_user(request->peer, sizeof(request->peer), (void *)message.address);
	return 0;
}

static __always_inline void note_sent(struct request *request, const struct socket_call *call)
{
	if (request->is_connecting || !request->start_ns) {
		request->is_connecting = request->is_one_way = false;
		request->start_ns = call->now_ns;
		request->resumed_ns = request->waited_ns = request->bytes = 0;
		if (request->is_datagram)
			note_datagram_peer(request, call);
	} else if (call->now_ns - request->last_send_ns > REQUEST_PAUSE_NS) {
		request->is_one_way = request->resumed_ns;
		request->resumed_ns = call->now_ns;
	}
	request->pid = call->pid;
	request->last_send_ns = call->now_ns;
	request->bytes += request->resumed_ns ? 0 : call->result;
}

/* For a call on UDP, TCP or a Unix stream. Returns whether a request is open on it. */
__noinline int follow_request(const struct socket_call *call, int has_waited)
{
	if (!call || !rules.network)
		return 0;

	__u64 socket = call->socket;
	struct request *request = request_of(socket, call->inode);

	if (!request && is_sending(call) && call->result > 0 && is_client((struct sock *)socket)) {
		struct request first = { call->inode, .was_answered = true,
					 .is_datagram = is_udp((struct sock *)socket) };

		bpf_map_update_elem(&requests, &socket, &first, BPF_ANY);
		request = request_of(socket, call->inode);
	}
	if (!request)
		return 0;
	if (is_sending(call)) {
		if (call->result > 0)
			note_sent(request, call);
	} else if (call->result >= 0) {
		request->start_ns = 0;
		request->is_connecting = false;
		request->was_answered = true;
	} else if (has_waited) {
		request->waited_ns = call->now_ns;
	}
	return request->start_ns != 0;
}

/* A poll() that had this entry has ended in vain. */
__noinline int note_polled(__u64 entry, __u64 now_ns)
{
	const __u16 readable = 0x41; /* POLLIN, POLLRDNORM */
	struct {
		int fd;
		__u16 events, returned;
	} polled;

	if (bpf_probe_read_user(&polled, sizeof(polled), (void *)entry) ||
	    !(polled.events & readable))
		return 0;

	__u64 socket = (__u64)socket_of(file_of(polled.fd));
	struct request *request = socket ? request_of(socket, inode_of_socket(socket)) : NULL;

	if (request)
		request->waited_ns = now_ns;
	return 0;
}

static __always_inline bool waited_in_vain(const struct request *request, __u64 now_ns)
{
	const __u64 *for_any = vain_wait_of_process(0);
	__u64 waited_ns = request->waited_ns;

	/* Many datagrams, such as metrics, are never answered. */
	if (!waited_ns && for_any && !request->is_datagram &&
	    (!request->was_answered || request->bytes >= CONTROL_MESSAGE_BYTES))
		waited_ns = *for_any;
	return waited_ns > request->start_ns + SHORTEST_WAIT_NS &&
	       now_ns - waited_ns < CLOSE_DELAY_NS && !request->is_one_way &&
	       (!request->resumed_ns || request->resumed_ns > waited_ns);
}

/*
 * The program closes a socket. @error is that of a connect which has failed, ETIMEDOUT for one that
 * is under way, or else 0. Returns whether a record is pending.
 */
__noinline int end_request(__u64 socket, __u32 pid, __u32 error)
{
	struct request *request = request_of(socket, inode_of_socket(socket));
	struct record_builder *builder = this_builder();
	struct tcp_sock *tcp = (struct tcp_sock *)socket;
	__u64 now_ns = bpf_ktime_get_ns();

	if (!request || !builder || !request->start_ns || request->pid != pid ||
	    request->is_connecting != (error != 0))
		return false;
	if (error ? error == ETIMEDOUT && now_ns - request->start_ns < SHORTEST_WAIT_NS :
		    !waited_in_vain(request, now_ns) || SOCKET_STATE(socket, sk_receive_queue.qlen))
		return false;

	struct socket_failure failure = { socket, request->start_ns, RECORD_ABANDONED,
					  error ?: ETIMEDOUT, sizeof(struct abandoned_note) };

	request->start_ns = 0;
	if (!queue_socket_failure(&failure))
		return false;
	builder->note.abandoned = (struct abandoned_note){ request->bytes, 0, error };
	__builtin_memcpy(builder->note.abandoned.peer, request->peer, sizeof(request->peer));
	/* A farewell is still on its way. */
	if (!error && !request->resumed_ns &&
	    BPF_CORE_READ((struct sock *)socket, sk_protocol) == IPPROTO_TCP)
		builder->note.abandoned.unacknowledged_bytes =
			BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_una);
	return true;
}

/* This sees the last close of a TCP socket, also when a process ends or is killed. */
SEC("raw_tp")
int connection_changes(__u64 *context)
{
	const int both_directions = 3;
	struct sock___state *socket = (void *)context[0];
	int before = (int)context[1], after = (int)context[2];
	bool connects = before == TCP_CLOSE && after == TCP_SYN_SENT;
	__u64 key = context[0];

	/*
	 * The other changes come from the peer or a timer, and run on top of any task. A close that
	 * leaves an answer unread goes straight to TCP_CLOSE.
	 */
	if (!rules.network ||
	    (!connects &&
	     ((before != TCP_SYN_SENT && (before != TCP_ESTABLISHED || after == TCP_CLOSE)) ||
	      BPF_CORE_READ_BITFIELD_PROBED(socket, sk_shutdown) != both_directions ||
	      BPF_CORE_READ(socket, sk_err))))
		return 0;

	const struct task_state *state =
		bpf_task_storage_get(&states, bpf_get_current_task_btf(), NULL, 0);

	if (!state || state->target.role != TASK_MEMBER)
		return 0;
	if (connects) {
		struct request request = { inode_of_socket(key), bpf_ktime_get_ns(),
					   .pid = state->target.pid, .is_connecting = true };

		bpf_map_update_elem(&requests, &key, &request, BPF_ANY);
	} else if (end_request(key, state->target.pid, before == TCP_SYN_SENT ? ETIMEDOUT : 0)) {
		bpf_tail_call(context, &sender, 0);
	}
	return 0;
}
