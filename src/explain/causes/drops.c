/* A packet of the failed connection that this machine's kernel dropped, and why. */
#include <errno.h>
#include <stdatomic.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/kernel/btf.h>

#include "network.h"
#include "src/explain/facts/namespaces.h"

#define REASON_PREFIX "SKB_DROP_REASON_"
#define REASON_NUMBERS 256
/* TCP's longest pause between two tries, with some slack. */
#define RETRY_PAUSE_NS (125 * NS_PER_S)

/* The other reasons are part of healthy traffic, or say no more than the errno. */
static const struct reason {
	const char *name, *words;
} reasons[] = {
	{ "NETFILTER_DROP", "a firewall rule dropped or rejected it" },
	{ "IP_RPFILTER", "the route back to its sender leads elsewhere, and rp_filter is on" },
	{ "NEIGH_FAILED", "the next hop did not answer ARP or neighbour discovery" },
	{ "NEIGH_QUEUEFULL", "too many packets waited for the next hop's address" },
	{ "NEIGH_CREATEFAIL", "the table of neighbours is full" },
	{ "IP_OUTNOROUTES", "there was no route" },
	{ "IP_INNOROUTES", "there was no route" },
	{ "IPV6DISABLED", "IPv6 is disabled on the interface" },
	{ "PKT_TOO_BIG", "it was larger than the path's MTU" },
	{ "QDISC_DROP", "the interface's queueing discipline dropped it" },
	{ "QDISC_OVERLIMIT", "the interface's queue was full" },
	{ "CPU_BACKLOG", "the CPU's input queue was full" },
	{ "FULL_RING", "the device's ring was full" },
	{ "DEV_READY", "the device was not ready" },
	{ "TC_INGRESS", "a tc filter dropped it" },
	{ "TC_EGRESS", "a tc filter dropped it" },
	{ "XDP", "an XDP program dropped it" },
	{ "BPF_CGROUP_EGRESS", "a cgroup's BPF program dropped it, as IPAddressDeny does" },
	{ "SOCKET_FILTER", "a filter of the socket or its cgroup dropped it" },
	{ "XFRM_POLICY", "an IPsec policy refused it" },
	{ "SOCKET_RCVBUFF", "the receiving socket's buffer was full" },
	{ "SOCKET_BACKLOG", "the receiving socket's backlog was full" },
	{ "PROTO_MEM", "the protocol's memory was used up" },
	{ "TCP_LISTEN_OVERFLOW", "the server's accept queue was full" },
	{ "TCP_MD5NOTFOUND", "it lacked a TCP MD5 signature" },
	{ "TCP_MD5UNEXPECTED", "it had a TCP MD5 signature that was not expected" },
	{ "TCP_MD5FAILURE", "its TCP MD5 signature was wrong" },
	{ "TCP_MINTTL", "its TTL was below IP_MINTTL" },
	{ "IP_CSUM", "its checksum was wrong" },
	{ "TCP_CSUM", "its checksum was wrong" },
	{ "UDP_CSUM", "its checksum was wrong" },
};

/* The numbers differ between kernels. */
static const struct reason *look_up_reason(uint32_t number)
{
	struct error unused;
	struct kernel_types *types = kernel_types_load(&unused);
	const char *name = types ? kernel_types_name_value(types, "skb_drop_reason", number) : NULL;
	const struct reason *found = NULL;

	for (size_t i = 0; name && i < ARRAY_SIZE(reasons); i++)
		if (starts_with(name, REASON_PREFIX) &&
		    !strcmp(name + strlen(REASON_PREFIX), reasons[i].name))
			found = &reasons[i];
	kernel_types_free(types);
	return found;
}

/* NULL for a reason that tells nothing. */
static const struct reason *reason_of(uint32_t number)
{
	static const struct reason *_Atomic known[REASON_NUMBERS];
	static const struct reason none;

	if (number >= REASON_NUMBERS)
		return NULL;
	if (!known[number])
		known[number] = look_up_reason(number) ?: &none;
	return known[number] == &none ? NULL : known[number];
}

static bool belongs_to_failure(const struct inquiry *inquiry, const struct drop_facts *drop,
			       const struct endpoint *peer)
{
	uint64_t span_ns = event_role(inquiry->event, ROLE_DURATION).as.number + NS_PER_S;

	if (inquiry->error == ETIMEDOUT && !call_is(inquiry, "connect lookup request"))
		span_ns += RETRY_PAUSE_NS;
	/* A connect whose error is fetched later comes without its socket's protocol. */
	return drop->time_ns && drop->time_ns + span_ns >= inquiry->event->time_ns &&
	       drop->protocol == (inquiry->evidence->socket.protocol ?: IPPROTO_TCP) &&
	       drop->peer_port == peer->port && drop->peer_end == peer->address.s6_addr32[3];
}

/* A full table makes netfilter drop new connections, without any rule. */
static bool say_if_tracking_is_full(struct inquiry *inquiry, const struct reason *reason)
{
	if (strcmp(reason->name, "NETFILTER_DROP") != 0)
		return false;

	long count = network_sysctl(member_of(inquiry), "net/netfilter/nf_conntrack_count");
	long limit = sysctl_number("net/netfilter/nf_conntrack_max");

	return limit > 0 && count >= limit - limit / 100 &&
	       say(inquiry, "netfilter tracks %ld connections, and nf_conntrack_max is %ld", count,
		   limit);
}

bool packet_was_dropped(struct inquiry *inquiry)
{
	char address[ENDPOINT_TEXT_BYTES];
	struct endpoint peer;

	for (int direction = 0; direction < DROP_DIRECTIONS && peer_of(inquiry, &peer);
	     direction++) {
		const struct drop_facts *drop = &inquiry->evidence->descriptor.drops[direction];
		const struct reason *reason =
			belongs_to_failure(inquiry, drop, &peer) ? reason_of(drop->reason) : NULL;

		if (!reason)
			continue;
		say(inquiry, "this machine dropped a packet %s %s: ",
		    direction == DROP_OUTGOING ? "to" : "from", endpoint_text(&peer, address));
		inquiry->at_call = !say_if_tracking_is_full(inquiry, reason);
		return say(inquiry, "%s (%s)", inquiry->at_call ? reason->words : "", reason->name);
	}
	return false;
}
