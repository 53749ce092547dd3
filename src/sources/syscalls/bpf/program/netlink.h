/* Notices the errors in the netlink replies that a program reads. */
#pragma once

#include "socket_failures.h"

#define NLMSG_ERROR 2
#define NLMSG_DONE 3

struct netlink_start {
	__u32 length;
	__u16 type, flags;
	__u32 sequence, port;
	__s32 error;
};

/* Returns whether a record is pending. */
__noinline int follow_netlink(const struct socket_call *call, const struct task_state *state)
{
	struct record_builder *builder = this_builder();
	struct remarks *said = remarks_so_far();
	struct netlink_start start = {};
	struct message message = {};

	if (!call || !state || !builder || call->result <= 0 || !rules.netlink)
		return false;
	locate_message(&message, call, 0);
	bpf_probe_read_user(&start, at_most(message.size, sizeof(start)), (void *)message.data);
	/* The kernel handles a request while it is sent. In a batch, a text could be about any. */
	if (is_sending(call) && said) {
		said->netlink_sequence = start.sequence;
		if (said->text_ns < state->entry_ns || start.length + 3 < call->result)
			said->text_ns = 0;
	}
	if (is_sending(call) || message.only_peeked || start.error >= 0 ||
	    start.error < -HIGHEST_ERRNO || (start.type != NLMSG_ERROR && start.type != NLMSG_DONE))
		return false;

	__u64 size = at_most(message.size, NOTE_MESSAGE_BYTES);
	struct socket_failure failure = { call->socket, 0, RECORD_NETLINK, -start.error, size };

	if (!queue_socket_failure(&failure))
		return false;
	bpf_probe_read_user(builder->note.netlink, at_most(size, NOTE_MESSAGE_BYTES),
			    (void *)message.data);
	if (said && said->netlink_sequence == start.sequence)
		builder->pending[0].head.entry_ns = said->text_ns;
	return true;
}
