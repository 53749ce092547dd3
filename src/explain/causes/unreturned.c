/* Failures that no syscall returns: netlink's errors, lookups, abandoned waits, full queues. */
#include <errno.h>
#include <netinet/in.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>

#include "network.h"

bool kernel_gave_reason(struct inquiry *inquiry)
{
	const struct remark_facts *remark = &inquiry->evidence->remark;

	inquiry->at_call = true;
	return !remark->is_from_log &&
	       say(inquiry, "the kernel says: %.*s", (int)sizeof(remark->text), remark->text);
}

bool kernel_logged(struct inquiry *inquiry)
{
	const struct remark_facts *remark = &inquiry->evidence->remark;

	inquiry->at_call = true;
	return say(inquiry, "during the call the kernel logged: %.*s", (int)sizeof(remark->text),
		   remark->text);
}

/* Continues the sentence with what @rule finds, if it finds anything. */
static bool say_also(struct inquiry *inquiry, cause_rule *rule)
{
	size_t length = inquiry->text.length;

	say(inquiry, "; ");
	inquiry->at_call = false;
	if (rule(inquiry))
		return true;
	inquiry->text.length = length;
	inquiry->at_call = true;
	return false;
}

static void say_waited(struct inquiry *inquiry)
{
	format_duration(&inquiry->text, inquiry->evidence->unreturned.waited_ns);
}

static void say_answer(struct inquiry *inquiry, const char *code)
{
	if (!strcmp(code, "NXDOMAIN"))
		say(inquiry, "says that there is no such name");
	else if (!strcmp(code, "NODATA"))
		say(inquiry, "has no %s record for it", field_text(inquiry, "args.type"));
	else if (!strcmp(code, "SERVFAIL"))
		say(inquiry, "could not get an answer itself");
	else
		say(inquiry, "rejected the query");
}

bool lookup_failed(struct inquiry *inquiry)
{
	const char *server = field_text(inquiry, "args.server");

	inquiry->at_call = true;
	say(inquiry, "%s was not resolved: the name server %s ", field_text(inquiry, "args.name"),
	    server);
	if (!inquiry->error) {
		say_answer(inquiry, field_text(inquiry, "errno"));
		return true;
	}
	if (inquiry->error == ETIMEDOUT) {
		say(inquiry, "gave no answer in ");
		say_waited(inquiry);
	} else {
		say(inquiry,
		    inquiry->error == ECONNREFUSED ? "refused the packet" : "cannot be reached");
	}
	if (!say_also(inquiry, packet_was_dropped))
		say_also(inquiry, inquiry->error == ENETUNREACH || inquiry->error == EHOSTUNREACH ?
					  route_is_missing :
					  nobody_listens);
	return true;
}

bool wait_was_abandoned(struct inquiry *inquiry)
{
	const struct unreturned_facts *facts = &inquiry->evidence->unreturned;
	const char *peer = field_text(inquiry, "args.peer");
	bool is_datagram = inquiry->evidence->socket.protocol == IPPROTO_UDP;

	/* The connect had failed by then, and the rules for that apply. */
	if (inquiry->error != ETIMEDOUT)
		return false;
	if (call_is(inquiry, "connect")) {
		say(inquiry, "it gave up connecting to %s after ", peer);
		say_waited(inquiry);
		if (!say_also(inquiry, accept_queue_is_full) &&
		    !say_also(inquiry, packet_was_dropped))
			say(inquiry, ", without any answer");
		return true;
	}
	say(inquiry, "it sent %u byte%s to %s, got no answer in ", facts->count,
	    plural(facts->count), peer);
	say_waited(inquiry);
	say(inquiry, ", and closed the %s", is_datagram ? "socket" : "connection");
	if (facts->unacknowledged_bytes)
		say(inquiry, "; the peer's machine never acknowledged %u of them",
		    facts->unacknowledged_bytes);
	if (!say_also(inquiry, packet_was_dropped))
		say_also(inquiry, is_datagram ? nobody_listens : server_is_local);
	return true;
}

bool queue_overflowed(struct inquiry *inquiry)
{
	const struct unreturned_facts *facts = &inquiry->evidence->unreturned;
	const char *socket = field_text(inquiry, "args.socket");
	const char *ending = plural(facts->count);

	inquiry->at_call = true;
	if (inquiry->evidence->socket.protocol != IPPROTO_UDP)
		return say(
			inquiry,
			"the accept queue of %s is full (backlog %u), and the kernel has dropped "
			"%u packet%s of new connections",
			socket, facts->queue_limit, facts->count, ending);
	say(inquiry, "the kernel dropped %u datagram%s for %s: ", facts->count, ending, socket);
	if (!facts->queue_limit)
		return say(inquiry, "all UDP sockets together reached net.ipv4.udp_mem");
	return say(inquiry, "its receive buffer of ") && say_size(inquiry, facts->queue_limit) &&
	       say(inquiry, " was full (SO_RCVBUF, net.core.rmem_max)");
}
