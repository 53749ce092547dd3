#include "socket_failures.h"

#include <arpa/nameser.h>
#include <errno.h>
#include <ttop/base/units.h>

#include "causes.h"
#include "evidence.h"
#include "src/sources/syscalls/decode/dns.h"
#include "src/sources/syscalls/decode/netlink.h"
#include "values.h"

#define WAIT_STEP_NS (10 * NS_PER_MS)

/* The first three slots are a call's. */
enum {
	FAILURE_SUBJECT = SLOT_DURATION + 1,
	FAILURE_SECOND,
	FAILURE_THIRD,
	FAILURE_CAUSE,
	FAILURE_SLOTS = FAILURE_CAUSE + CAUSE_SLOTS
};

/* The first argument is the subject. */
static const struct model {
	const char *kind, *name, *arguments[3];
} models[SOCKET_FAILURE_TYPES] = {
	[NETLINK_ERROR] = { "netlink", "netlink", { "request", "protocol" } },
	[FAILED_LOOKUP] = { "lookup", "lookup", { "name", "type", "server" } },
	[ABANDONED_CONNECT] = { "abandoned", "connect", { "peer" } },
	[ABANDONED_REQUEST] = { "abandoned", "request", { "peer", "sent" } },
	[SOCKET_OVERFLOW] = { "drop", "drop", { "socket", "count" } },
};

static const struct event_type *add_type(struct syscalls *syscalls, const struct model *model)
{
	static const struct field common[] = {
		{ "ret", NULL, SLOT_RESULT },
		{ "errno", NULL, SLOT_ERRNO },
		{ "duration_ns", NULL, SLOT_DURATION, FIELD_VARIES },
		{ "subject", NULL, FAILURE_SUBJECT, FIELD_INTERNAL },
		CAUSE_FIELDS(FAILURE_CAUSE),
	};
	struct field fields[ARRAY_SIZE(model->arguments) + ARRAY_SIZE(common)];
	uint8_t count = 0;

	for (; count < ARRAY_SIZE(model->arguments) && model->arguments[count]; count++)
		fields[count] = (struct field){ model->arguments[count], "args",
						FAILURE_SUBJECT + count, count ? FIELD_VARIES : 0 };
	memcpy(fields + count, common, sizeof(common));
	return engine_add_type(syscalls->source.engine,
			       &(struct event_type){ syscalls->source.class, model->kind,
						     model->name, fields,
						     count + ARRAY_SIZE(common) });
}

void socket_failures_add_types(struct syscalls *syscalls)
{
	for (size_t i = 0; i < SOCKET_FAILURE_TYPES; i++)
		if (syscalls->causes && !syscalls->socket_failure_types[i])
			syscalls->socket_failure_types[i] = add_type(syscalls, &models[i]);
}

struct draft {
	struct syscalls *syscalls;
	const struct record_items *items;
	struct value values[FAILURE_SLOTS];
	struct evidence evidence;
};

static void take_text(struct draft *draft, int slot)
{
	draft->values[slot] = value_string(VALUE_TEXT, events_take_text(draft->syscalls));
}

/* The peer is at @address or, if that is zeros, at the socket's other end. */
static void take_peer(struct draft *draft, int slot, const uint8_t address[INTERNET_ADDRESS_BYTES])
{
	struct evidence *evidence = &draft->evidence;
	struct {
		struct item head;
		uint8_t address[INTERNET_ADDRESS_BYTES];
	} given = { { INTERNET_ADDRESS_BYTES } };

	memcpy(given.address, address, INTERNET_ADDRESS_BYTES);
	memcpy(&evidence->input, address, INTERNET_ADDRESS_BYTES);
	evidence->input_size = evidence->input.ss_family ? INTERNET_ADDRESS_BYTES : 0;
	format_peer(&draft->syscalls->text, evidence->input_size ? &given.head : NULL,
		    draft->items->file[0], draft->items->payload[0]);
	take_text(draft, slot);
}

/* Each of these returns the event's type, or -1 if there is to be no event. */

static int describe_netlink(struct draft *draft)
{
	const struct item *reply = draft->items->note;
	struct remark_facts *remark = &draft->evidence.remark;
	struct unnamed_file socket;
	const char *reason;
	size_t length = netlink_find_reason(item_data(reply), reply->length, &reason);

	item_copy(&socket, sizeof(socket), draft->items->file[0]);
	netlink_format_request(&draft->syscalls->text, socket.protocol, item_data(reply),
			       reply->length);
	take_text(draft, FAILURE_SUBJECT);
	constants_format_named(&draft->syscalls->text, "netlink_protocol", socket.protocol);
	take_text(draft, FAILURE_SECOND);
	if (length) {
		memset(remark->text, 0, sizeof(remark->text));
		memcpy(remark->text, reason, MIN(length, sizeof(remark->text) - 1));
	}
	return NETLINK_ERROR;
}

static int describe_lookup(struct draft *draft)
{
	struct syscalls *syscalls = draft->syscalls;
	struct dns_question question;
	struct dns_note note;

	item_copy(&note, sizeof(note), draft->items->note);
	if (!dns_read_question(&question, note.message, MIN(note.size, DNS_QUESTION_BYTES)))
		return -1;
	if (draft->items->record->result == -ERROR_IN_ANSWER) {
		/* Most names have no IPv6 address, and resolvers always ask for one. */
		if (!question.code && question.type != ns_t_a && question.type != ns_t_srv)
			return -1;
		draft->values[SLOT_RESULT].kind = VALUE_NONE;
		buffer_add_text(&syscalls->text, dns_code_name(question.code));
		take_text(draft, SLOT_ERRNO);
	}
	buffer_add_text(&syscalls->text, question.name);
	draft->values[FAILURE_SUBJECT] = value_string(VALUE_STRING, events_take_text(syscalls));
	dns_format_type(&syscalls->text, question.type);
	take_text(draft, FAILURE_SECOND);
	take_peer(draft, FAILURE_THIRD, note.server);
	return FAILED_LOOKUP;
}

static int describe_abandoned(struct draft *draft)
{
	struct abandoned_note note;

	item_copy(&note, sizeof(note), draft->items->note);
	take_peer(draft, FAILURE_SUBJECT, note.peer);
	if (note.was_connecting)
		return ABANDONED_CONNECT;
	draft->values[FAILURE_SECOND] = value_number(VALUE_UNSIGNED, note.sent_bytes);
	draft->evidence.unreturned.count = note.sent_bytes;
	draft->evidence.unreturned.unacknowledged_bytes = note.unacknowledged_bytes;
	return ABANDONED_REQUEST;
}

static int describe_overflow(struct draft *draft)
{
	struct overflow_note note;

	item_copy(&note, sizeof(note), draft->items->note);
	format_file(&draft->syscalls->text, draft->items->file[0]);
	take_text(draft, FAILURE_SUBJECT);
	draft->values[FAILURE_SECOND] = value_number(VALUE_UNSIGNED, note.count);
	draft->evidence.unreturned.count = note.count;
	draft->evidence.unreturned.queue_limit = note.limit;
	return SOCKET_OVERFLOW;
}

void emit_socket_failure(struct syscalls *syscalls, const struct record_items *items,
			 struct event *head)
{
	const struct record *record = items->record;
	struct draft draft = { syscalls, items };

	if (!items->note || !items->file[0])
		return;
	draft.values[SLOT_RESULT] = value_number(VALUE_SIGNED, record->result);
	draft.values[SLOT_ERRNO] = events_errno_value(syscalls, -record->result & HIGHEST_ERRNO);
	if (record->flags & RECORD_TIMED)
		draft.values[SLOT_DURATION] = value_number(VALUE_DURATION, record->duration_ns);
	evidence_collect(&draft.evidence, syscalls, NULL, items);
	if (record->result == -ETIMEDOUT)
		draft.evidence.unreturned.waited_ns =
			record->duration_ns / WAIT_STEP_NS * WAIT_STEP_NS;

	int type = record->kind == RECORD_NETLINK   ? describe_netlink(&draft) :
		   record->kind == RECORD_LOOKUP    ? describe_lookup(&draft) :
		   record->kind == RECORD_ABANDONED ? describe_abandoned(&draft) :
						      describe_overflow(&draft);

	if (type < 0)
		return;
	head->type = syscalls->socket_failure_types[type];
	head->flags |= EVENT_FAILED;
	causes_emit(syscalls, head, draft.values, FAILURE_SLOTS, &draft.evidence, NULL);
}
