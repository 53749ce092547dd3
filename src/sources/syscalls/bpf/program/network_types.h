/* The kernel's network structures, beyond those of kernel.h. */
#pragma once

#include "files.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct sock___state {
	struct {
		__u32 qlen;
	} sk_receive_queue;
	struct {
		int counter;
	} sk_drops;
	int sk_err, sk_rcvbuf, sk_sndbuf;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
	__u16 sk_type;
	struct socket___owner *sk_socket;
	__u8 sk_shutdown : 2, sk_userlocks : 4; /* whole bytes in recent kernels */
};

struct socket___owner {
	struct file *file;
};

struct inet_sock {
	__be16 inet_sport;
};

struct tcp_sock {
	__u32 snd_una, snd_nxt, write_seq;
	__u64 bytes_acked, bytes_sent, bytes_retrans;
};

struct sk_buff {
	unsigned char *head;
	__be16 protocol;
	__u16 network_header;
};

#pragma clang attribute pop

#define AF_NETLINK 16
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define SOCK_STREAM 1
#define TCP_ESTABLISHED 1
#define TCP_CLOSE 7

/* libbpf would take any member inside BPF_CORE_READ() for one of the kernel's. */
#define SOCKET_STATE(socket, member)                            \
	({                                                      \
		struct sock___state *state_ = (void *)(socket); \
		BPF_CORE_READ(state_, member);                  \
	})

static __always_inline struct file *file_of_socket(struct sock *socket)
{
	return BPF_CORE_READ((struct sock___state *)socket, sk_socket, file);
}

/* A socket's address is used again, so what is remembered under it has this number too. */
__noinline __u64 inode_of_socket(__u64 socket)
{
	struct file *file = file_of_socket((struct sock *)socket);

	return BPF_CORE_READ(file, f_inode, i_ino);
}
