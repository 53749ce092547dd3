#include "netlink.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <ttop/base/escape.h>

#include "constants.h"

struct bytes {
	const char *data;
	size_t size;
};

static struct bytes skip(struct bytes bytes, size_t count)
{
	count = MIN(NLMSG_ALIGN(count), bytes.size);
	return (struct bytes){ bytes.data + count, bytes.size - count };
}

static void peek(void *out, size_t size, struct bytes bytes)
{
	memset(out, 0, size);
	memcpy(out, bytes.data, MIN(size, bytes.size));
}

/* Empty if it is absent. */
static struct bytes find_attribute(struct bytes list, int type)
{
	for (struct nlattr head; list.size >= sizeof(head); list = skip(list, head.nla_len)) {
		peek(&head, sizeof(head), list);
		if (head.nla_len < sizeof(head) || head.nla_len > list.size)
			break;
		if ((head.nla_type & NLA_TYPE_MASK) == type)
			return skip((struct bytes){ list.data, head.nla_len }, sizeof(head));
	}
	return (struct bytes){ list.data };
}

static bool format_address(struct buffer *out, const char *before, struct bytes address)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr aligned;

	if (address.size != sizeof(struct in_addr) && address.size != sizeof(aligned))
		return false;
	peek(&aligned, sizeof(aligned), address);
	inet_ntop(address.size == sizeof(aligned) ? AF_INET6 : AF_INET, &aligned, text,
		  sizeof(text));
	buffer_printf(out, "%s%s", before, text);
	return true;
}

/* The link, address or route that a request is about. */
static void format_object(struct buffer *out, int type, struct bytes body)
{
	if (type >= RTM_NEWLINK && type <= RTM_SETLINK) {
		struct bytes name =
			find_attribute(skip(body, sizeof(struct ifinfomsg)), IFLA_IFNAME);

		buffer_add_repeat(out, ' ', name.size > 0);
		escape_text(out, name.data, strnlen(name.data, name.size));
	} else if (type >= RTM_NEWADDR && type <= RTM_GETADDR) {
		struct ifaddrmsg address;

		peek(&address, sizeof(address), body);
		if (format_address(out, " ",
				   find_attribute(skip(body, sizeof(address)), IFA_LOCAL)))
			buffer_printf(out, "/%u", address.ifa_prefixlen);
	} else if (type >= RTM_NEWROUTE && type <= RTM_GETROUTE) {
		struct rtmsg route;

		peek(&route, sizeof(route), body);
		body = skip(body, sizeof(route));
		if (format_address(out, " ", find_attribute(body, RTA_DST)))
			buffer_printf(out, "/%u", route.rtm_dst_len);
		format_address(out, " via ", find_attribute(body, RTA_GATEWAY));
	}
}

void netlink_format_object(struct buffer *out, int type, const char *body, size_t size)
{
	format_object(out, type, (struct bytes){ body, size });
}

void netlink_format_request(struct buffer *out, int protocol, const char *reply, size_t size)
{
	struct bytes rest = { reply, size };
	struct nlmsghdr head;
	struct nlmsgerr error;

	peek(&head, sizeof(head), rest);
	rest = skip(rest, sizeof(head));
	peek(&error, sizeof(error), rest);
	rest = skip(rest, sizeof(error));
	rest.size = MIN(rest.size, error.msg.nlmsg_len - MIN(error.msg.nlmsg_len, sizeof(head)));
	if (head.nlmsg_type == NLMSG_ERROR && protocol == NETLINK_ROUTE) {
		constants_format_named(out, "route_message", error.msg.nlmsg_type);
		if (!(head.nlmsg_flags & NLM_F_CAPPED))
			format_object(out, error.msg.nlmsg_type, rest);
		return;
	}
	constants_format_named(out, "netlink_protocol", protocol);
	if (head.nlmsg_type == NLMSG_ERROR)
		buffer_printf(out, " message %u", error.msg.nlmsg_type);
	else
		buffer_add_text(out, " dump");
}

size_t netlink_find_reason(const char *reply, size_t size, const char **text)
{
	struct bytes rest = { reply, size };
	struct nlmsghdr head;
	struct nlmsgerr error;

	peek(&head, sizeof(head), rest);
	rest.size = head.nlmsg_flags & NLM_F_ACK_TLVS ? MIN(size, head.nlmsg_len) : 0;
	rest = skip(rest, sizeof(head));
	peek(&error, sizeof(error), rest);
	rest = skip(rest, sizeof(error.error));
	if (head.nlmsg_type == NLMSG_ERROR)
		rest = skip(rest,
			    head.nlmsg_flags & NLM_F_CAPPED ? sizeof(head) : error.msg.nlmsg_len);
	rest = find_attribute(rest, NLMSGERR_ATTR_MSG);
	*text = rest.data;
	return strnlen(rest.data, rest.size);
}
