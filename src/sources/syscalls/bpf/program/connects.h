/* Follows non-blocking connects to the getsockopt() that fetches their outcome. */
#pragma once

#include "files.h"

#define CONNECT_ADDRESS_BYTES 28

/* A non-blocking connect whose outcome the program has not fetched yet. */
struct connect {
	__u64 inode; /* tells it from an earlier socket at the same address */
	__u64 start_ns, end_ns;
	__u64 pointer;
	__u32 length;
	__s32 number;
	__u8 address[CONNECT_ADDRESS_BYTES];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct connect);
} connects SEC(".maps");

static __always_inline void add_connect_address(struct record_builder *builder)
{
	struct sock *socket = socket_of(file_of((int)builder->head.args[0]));
	const struct connect *connect = bpf_map_lookup_elem(&connects, &socket);

	if (!connect)
		return;
	item_begin(builder, ITEM_MEMORY, 1);
	bpf_probe_read_kernel(buffer_end(&builder->out), sizeof(connect->address),
			      connect->address);
	builder->out.used += at_most(connect->length, sizeof(connect->address));
	item_end(builder, 0);
	bpf_map_delete_elem(&connects, &socket);
}

__noinline int remember_connect(const struct record *head)
{
	struct connect connect = {};
	struct sock *socket;
	struct file *file;

	if (!head || !(head->flags & RECORD_TIMED))
		return 0;
	file = file_of((int)head->args[0]);
	socket = socket_of(file);
	connect.inode = BPF_CORE_READ(file, f_inode, i_ino);
	connect.start_ns = head->entry_ns;
	connect.pointer = head->args[1];
	connect.length = head->args[2];
	connect.number = head->number;
	/* On loopback the answer comes before the call returns. */
	if (BPF_CORE_READ(socket, __sk_common.skc_state) != TCP_SYN_SENT)
		connect.end_ns = head->entry_ns + head->duration_ns;
	bpf_probe_read_user(connect.address, at_most(connect.length, sizeof(connect.address)),
			    (void *)connect.pointer);
	bpf_map_update_elem(&connects, &socket, &connect, BPF_ANY);
	return 0;
}

SEC("raw_tp/inet_sock_set_state")
int socket_changes(__u64 *context)
{
	__u64 socket = context[0];
	struct connect *connect;

	if ((int)context[1] != TCP_SYN_SENT)
		return 0;
	connect = bpf_map_lookup_elem(&connects, &socket);
	if (connect)
		connect->end_ns = bpf_ktime_get_ns();
	return 0;
}

/* Turns a getsockopt() that fetched a connect's failure into that connect. Returns its errno. */
__noinline int become_failed_connect(struct record *head)
{
	const struct connect *connect;
	struct sock *socket;
	struct file *file;
	__u32 error = 0;

	if (!head || (int)head->args[1] != SOL_SOCKET || (int)head->args[2] != SO_ERROR)
		return 0;
	bpf_probe_read_user(&error, sizeof(error), (void *)head->args[3]);
	file = file_of((int)head->args[0]);
	socket = socket_of(file);
	connect = bpf_map_lookup_elem(&connects, &socket);
	if (!connect || connect->inode != BPF_CORE_READ(file, f_inode, i_ino))
		return 0;
	if (!error || error > HIGHEST_ERRNO) {
		if (connect->end_ns)
			bpf_map_delete_elem(&connects, &socket);
		return 0;
	}
	head->flags = (head->flags & RECORD_COMPAT) | RECORD_TIMED | RECORD_DEFERRED;
	head->number = connect->number;
	head->args[1] = connect->pointer;
	head->args[2] = connect->length;
	head->result = -(__s64)error;
	head->duration_ns = (connect->end_ns ?: bpf_ktime_get_ns()) - connect->start_ns;
	return error;
}
