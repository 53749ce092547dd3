/* Waits of poll, select and epoll. The most telling descriptor stands for the set. */
#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <ttop/base/text.h>

#include "objects.h"

#define MAX_MEMBERS 1024
#define LISTED_MEMBERS 32
#define NAMED_MEMBERS 3

struct member {
	int fd;
	enum direction direction;
	struct wait wait;
};

struct set {
	VECTOR_FIELDS(struct member);
	size_t total;
};

static void set_add(struct set *set, int fd, bool writes)
{
	if (fd >= 0 && set->total++ < MAX_MEMBERS)
		vector_push(set, (struct member){ fd, writes ? WRITING : READING });
}

static void describe_member(struct wait_inquiry *inquiry, struct member *member, bool finds_holders)
{
	struct wait_inquiry own = { &member->wait, inquiry->call, inquiry->survey, finds_holders };

	wait_free(&member->wait);
	describe_descriptor(&own, member->fd, member->direction);
	inquiry->owes_answer |= own.owes_answer;
}

/* Descriptors that only serve to wake the loop come last. */
static int rank_of(const struct wait *wait)
{
	if (wait->need == NEEDS_ANSWER)
		return wait->silent_ns ? 6 : 5;
	if (wait->object == WAIT_LISTENER)
		return 4;
	if (wait->object == WAIT_SOCKET && wait->on.length &&
	    memcmp(wait->on.data, "socket:", MIN(wait->on.length, strlen("socket:"))) != 0)
		return 3;
	return wait->need == NEEDS_UNKNOWN && wait->object != WAIT_TIMER ? 2 : 1;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return COMPARE(rank_of(&b->wait), rank_of(&a->wait)) ?: COMPARE(a->fd, b->fd);
}

/* Whether the first member is what the thread needs, and not one of a server's quiet links. */
static bool awaits_answer(const struct wait_inquiry *inquiry, const struct set *set)
{
	const struct member *first = &set->items[0];
	bool serves = false;

	vector_for_each(member, set)
		serves |= member->wait.object == WAIT_LISTENER;
	if (first->wait.need != NEEDS_ANSWER)
		return false;
	if (serves)
		return first->wait.silent_ns && inquiry->owes_answer;
	if (inquiry->call->is_over)
		return true;
	/* An event loop stays connected to a bus or a display without having asked anything. */
	return first->wait.silent_ns || first->direction == WRITING || set->total == 1;
}

static void name_members(struct wait *wait, struct set *set)
{
	size_t named = 1;

	for (size_t i = 0; i < MIN(set->count, LISTED_MEMBERS); i++) {
		struct member *member = &set->items[i];
		const char *name = buffer_text(&member->wait.on);

		buffer_printf(&wait->set, "%d<%s>%c", member->fd, name, '\0');
		if (i && named < NAMED_MEMBERS && wait->need != NEEDS_ANSWER) {
			buffer_printf(&wait->on, ", %s", name);
			named++;
		}
	}
	if (named < set->total && wait->need != NEEDS_ANSWER)
		buffer_printf(&wait->on, " and %zu more", set->total - named);
}

static void describe_members(struct wait_inquiry *inquiry, struct set *set, bool is_timed)
{
	struct wait *wait = inquiry->wait;
	bool is_idle = false;

	vector_for_each(member, set) {
		describe_member(inquiry, member, false);
		is_idle |= member->wait.need == NEEDS_WORK && member->wait.object != WAIT_EVENTS;
	}
	vector_sort(set, compare_members);

	bool is_needed = awaits_answer(inquiry, set);

	if (inquiry->finds_holders && (is_needed || !is_idle))
		describe_member(inquiry, &set->items[0], true);
	wait_copy(wait, &set->items[0].wait);
	if (!is_needed && (is_idle || wait->object == WAIT_SOCKET) && set->total > 1) {
		wait->need = is_idle ? NEEDS_WORK : NEEDS_UNKNOWN;
		wait->silent_ns = 0;
		wait->verb = NULL;
	}
	wait->is_timed |= is_timed;
	wait->has_all_holders &= set->total == 1;
	name_members(wait, set);
}

/* @is_known: the set is whole, so that an empty one is only a way to sleep. */
static void describe_set(struct wait_inquiry *inquiry, struct set *set, bool is_known,
			 bool is_timed)
{
	const struct wait_call *call = inquiry->call;

	for (size_t i = 0; i < call->noted_count; i++)
		set_add(set, call->noted[i].fd, false);
	if (set->count) {
		describe_members(inquiry, set, is_timed);
	} else if (is_known) {
		wait_set(inquiry->wait, is_timed ? WAIT_TIMER : WAIT_SIGNAL,
			 is_timed ? NEEDS_UNKNOWN : NEEDS_WORK);
		buffer_add_text(&inquiry->wait->on, is_timed ? "timer" : "signal");
		inquiry->wait->is_timed = is_timed;
	} else {
		wait_set(inquiry->wait, WAIT_EVENTS, NEEDS_WORK);
		buffer_add_text(&inquiry->wait->on, "descriptors");
	}
	vector_for_each(member, set)
		wait_free(&member->wait);
	vector_free(set);
}

void describe_poll(struct wait_inquiry *inquiry)
{
	const struct wait_call *call = inquiry->call;
	size_t total = (uint32_t)call->args[1], count = MIN(total, MAX_MEMBERS);
	struct pollfd entries[MAX_MEMBERS];
	struct set set = { 0 };

	if (wait_read(inquiry, call->args[0], entries, count * sizeof(*entries))) {
		for (size_t i = 0; i < count; i++)
			set_add(&set, entries[i].fd, entries[i].events & POLLOUT);
		set.total += total - count;
	}
	describe_set(inquiry, &set, !total,
		     strcmp(call->name, "poll") ? call->args[2] != 0 : (int)call->args[2] >= 0);
}

void describe_select(struct wait_inquiry *inquiry)
{
	const struct wait_call *call = inquiry->call;
	uint8_t reads[8 * KIB] = { 0 }, writes[sizeof(reads)] = { 0 };
	size_t limit = MIN((uint32_t)call->args[0], sizeof(reads) * CHAR_BIT);
	size_t size = ROUND_UP(limit, CHAR_BIT) / CHAR_BIT;
	struct set set = { 0 };

	wait_read(inquiry, call->args[1], reads, size);
	wait_read(inquiry, call->args[2], writes, size);
	for (size_t fd = 0; fd < limit; fd++)
		if ((reads[fd / CHAR_BIT] | writes[fd / CHAR_BIT]) >> fd % CHAR_BIT & 1)
			set_add(&set, (int)fd, writes[fd / CHAR_BIT] >> fd % CHAR_BIT & 1);
	describe_set(inquiry, &set, !limit, call->args[4]);
}

void describe_epoll(struct wait_inquiry *inquiry)
{
	const struct wait_call *call = inquiry->call;
	struct buffer info = { 0 };
	struct set set = { 0 };

	if (wait_is_present(inquiry))
		file_read(&info, 4 * MIB, "/proc/%d/fdinfo/%d", call->tid, (int)call->args[0]);
	/* A line is "tfd:        5 events:       19 data: ...". */
	for (char *rest = info.data, *line; (line = strsep(&rest, "\n"));) {
		const char *mask = strstr(line, "events:");
		unsigned long events = mask ? strtoul(mask + strlen("events:"), NULL, 16) : 0;

		/* An edge-triggered entry asks for both directions, whatever the thread needs. */
		if (mask && starts_with(line, "tfd:"))
			set_add(&set, (int)strtol(line + 4, NULL, 10),
				(events & (EPOLLOUT | EPOLLET)) == EPOLLOUT);
	}
	buffer_free(&info);
	describe_set(inquiry, &set, false,
		     strcmp(call->name, "epoll_pwait2") ? (int)call->args[3] >= 0 :
							  call->args[3] != 0);
}
