/* Remembers the last packet that the kernel dropped to or from each port, and why. */
#pragma once

#include <bpf/bpf_endian.h>
#include <linux/if_ether.h>

#include "network_types.h"

#define DROP_SLOTS 2048

/* Ports share slots, which needs no lock and keeps a flood of drops cheap. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, DROP_DIRECTIONS *DROP_SLOTS);
	__type(key, __u32);
	__type(value, struct drop_facts);
} drops SEC(".maps");

static __always_inline struct drop_facts *drop_slot(__u32 direction, __u16 local_port)
{
	__u32 index = direction * DROP_SLOTS + local_port % DROP_SLOTS;

	return bpf_map_lookup_elem(&drops, &index);
}

static __always_inline void keep_drop(__u32 direction, struct drop_facts *drop, __be16 local_port,
				      __be16 peer_port, __be32 peer_end)
{
	struct drop_facts *slot = drop_slot(direction, bpf_ntohs(local_port));

	drop->local_port = bpf_ntohs(local_port);
	drop->peer_port = bpf_ntohs(peer_port);
	drop->peer_end = peer_end;
	if (slot)
		*slot = *drop;
}

SEC("raw_tp")
int packet_is_dropped(__u64 *context)
{
	struct sk_buff *packet = (void *)context[0];
	__be16 network = BPF_CORE_READ(packet, protocol), ports[2] = {};
	bool is_ipv4 = network == bpf_htons(ETH_P_IP);
	struct drop_facts drop = { .reason = context[2] };
	const unsigned char *start;
	union {
		__u8 bytes[40];
		__be16 halves[20];
		__be32 words[10];
	} header;

	if (!is_ipv4 && network != bpf_htons(ETH_P_IPV6))
		return 0;
	start = BPF_CORE_READ(packet, head) + BPF_CORE_READ(packet, network_header);
	bpf_probe_read_kernel(&header, sizeof(header), start);
	drop.protocol = is_ipv4 ? header.bytes[9] : header.bytes[6];
	/* Only the first fragment has ports. */
	if ((drop.protocol != IPPROTO_TCP && drop.protocol != IPPROTO_UDP) ||
	    (is_ipv4 && header.halves[3] & bpf_htons(0x1fff)))
		return 0;
	bpf_probe_read_kernel(ports, sizeof(ports),
			      start + (is_ipv4 ? 4 * (header.bytes[0] & 15) : sizeof(header)));
	drop.time_ns = bpf_ktime_get_ns();
	/* The tracepoint does not tell which end is on this machine. */
	keep_drop(DROP_OUTGOING, &drop, ports[0], ports[1], header.words[is_ipv4 ? 4 : 9]);
	keep_drop(DROP_INCOMING, &drop, ports[1], ports[0], header.words[is_ipv4 ? 3 : 5]);
	return 0;
}

/* @out is zero where nothing was dropped on the socket's port. */
static __always_inline void recall_drops(struct drop_facts out[DROP_DIRECTIONS],
					 struct sock *socket)
{
	/* Unlike skc_num, this outlasts the connection. */
	__u16 port = bpf_ntohs(BPF_CORE_READ((struct inet_sock *)socket, inet_sport));

	for (__u32 direction = 0; direction < DROP_DIRECTIONS; direction++) {
		const struct drop_facts *slot = drop_slot(direction, port);

		out[direction] = slot && slot->local_port == port ? *slot : (struct drop_facts){};
	}
}
