#include "link.h"
#include "confine.h"
#include "message.h"
#include "start.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/base/limits.h>
#include <ttop/base/units.h>
#include <unistd.h>

#define ANSWER_MAX (512 * MIB)
#define OPENINGS_MAX 8192
#define CPU_NS_MAX (300 * NS_PER_S)
/* Waiting is counted in ticks, so that the time for which ttop was stopped does not count. */
#define TICK_NS (100 * NS_PER_MS)
/* On a busy machine, an answer may take so many times its limit of CPU time. */
#define SLOWDOWN_MAX 10

/* Of one question. */
struct wait {
	uint64_t ticked_at, first_cpu_ns, cpu_ns, waited_ns, stalled_ns;
};

bool link_fail(struct link *link, const char *format, ...)
{
	struct buffer reason = { 0 };

	if (!link->failure) {
		buffer_add_arguments(&reason, format);
		link->failure = buffer_take(&reason);
	}
	/* A child of ttop that has yet to exec holds a copy of the socket. */
	if (link->socket >= 0)
		shutdown(link->socket, SHUT_RDWR);
	file_close(&link->socket);
	return false;
}

static bool fail_to_start(struct link *link, int cause)
{
	const char *limit = limit_behind(cause);

	return link_fail(link, "could not be started: %s%s%s", errno_text(cause), limit ? ". " : "",
			 limit ?: "");
}

static bool fail_by_status(struct link *link, int status)
{
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE)
		return link_fail(link, "ran out of memory, of which it may use %zu GiB",
				 PARSER_MEMORY_MAX / KIB / MIB);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		return link_fail(link, "was killed");
	return link_fail(link, "crashed");
}

void link_open(struct link *link, const struct debug_search *search)
{
	struct timeval tick = { .tv_usec = TICK_NS / 1000 };

	*link = (struct link){ .socket = parser_start(),
			       .limits = { 20 * NS_PER_S, NS_PER_S, 10 * NS_PER_S },
			       .search = *search };
	if (link->socket < 0) {
		fail_to_start(link, errno);
		return;
	}
	setsockopt(link->socket, SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof(tick));
	tick = (struct timeval){ .tv_sec = (time_t)(link->limits.stall_ns / NS_PER_S) };
	setsockopt(link->socket, SOL_SOCKET, SO_SNDTIMEO, &tick, sizeof(tick));
}

void link_close(struct link *link)
{
	link_fail(link, "was closed");
	free(link->failure);
	buffer_free(&link->incoming);
}

static uint64_t cpu_time(const struct link *link)
{
	struct timespec time;

	if (!link->is_ready || clock_gettime(link->cpu_clock, &time))
		return 0;
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* This asks no server, which might be what hangs. */
static struct file_identity identify(int fd)
{
	struct statx found = { 0 };

	statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &found);
	return (struct file_identity){ (uint64_t)found.stx_dev_major << 32 | found.stx_dev_minor,
				       found.stx_ino };
}

/* A parser gets one more tick to finish with a file that ttop has let go of. */
static bool holds_file_too_long(struct link *link)
{
	struct file_identity now = identify(link->fd);
	bool is_replaced = now.inode && memcmp(&now, &link->given, sizeof(now));

	link->was_recalled = is_replaced && link->was_replaced;
	link->was_replaced = is_replaced;
	return link->was_recalled;
}

static bool has_time_left(struct link *link, struct wait *wait)
{
	uint64_t now = monotonic_ns();

	if (now - wait->ticked_at < TICK_NS / 2)
		return true;

	const struct parser_limits *limits = &link->limits;
	uint64_t cpu_ns = cpu_time(link), tick_ns = MIN(now - wait->ticked_at, 2 * TICK_NS);
	uint64_t allowed_ns =
		MIN(limits->cpu_ns + link->bytes_given / MIB * limits->cpu_ns_per_mib, CPU_NS_MAX);

	wait->ticked_at = now;
	wait->waited_ns += tick_ns;
	wait->stalled_ns =
		link->is_ready && cpu_ns == wait->cpu_ns ? wait->stalled_ns + tick_ns : 0;
	wait->first_cpu_ns = wait->first_cpu_ns ?: cpu_ns;
	wait->cpu_ns = MAX(cpu_ns, wait->cpu_ns);
	if (holds_file_too_long(link))
		return link_fail(link, "held it for too long");
	if (wait->stalled_ns > limits->stall_ns)
		return link_fail(link, "hung");
	if (wait->cpu_ns - wait->first_cpu_ns > allowed_ns ||
	    wait->waited_ns > SLOWDOWN_MAX * allowed_ns)
		return link_fail(link, "passed its limit on time");
	return true;
}

/* Descriptors that a parser might send along are dropped by the kernel. */
static bool await_bytes(struct link *link, struct wait *wait, size_t size)
{
	struct buffer *incoming = &link->incoming;

	while (incoming->length < size) {
		size_t room = MAX(size - incoming->length, 4 * KIB);
		ssize_t got = read(link->socket, buffer_reserve(incoming, room), room);

		if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
			return link_fail(link, "was killed");
		incoming->length += MAX(got, 0);
		if (incoming->length < size && !has_time_left(link, wait))
			return false;
	}
	return true;
}

static void drop_bytes(struct buffer *incoming, size_t size)
{
	incoming->length -= size;
	memmove(incoming->data, incoming->data + size, incoming->length);
}

/* The message's bytes are then at the start of the incoming ones. */
static bool await_message(struct link *link, struct wait *wait, struct message *message)
{
	if (!await_bytes(link, wait, sizeof(*message)))
		return false;
	memcpy(message, link->incoming.data, sizeof(*message));
	drop_bytes(&link->incoming, sizeof(*message));
	if (message->size > (message->kind == MESSAGE_ANSWER ? ANSWER_MAX :
			     message->kind == MESSAGE_OPEN   ? PATH_MAX :
							       0))
		return link_fail(link, "gave an answer that is too large");
	return await_bytes(link, wait, message->size);
}

static bool is_searched(const struct debug_search *search, pid_t root)
{
	for (size_t i = 0; i < DEBUG_ROOTS_MAX; i++)
		if (search->roots[i] == root)
			return true;
	return !root;
}

/* A parser gets only ELF files, so one that has been taken over cannot read /etc/shadow. */
static void open_for_parser(struct link *link, const struct message *message)
{
	char *path = xstrndup(link->incoming.data, message->size);
	int fd = is_searched(&link->search, message->number) ?
			 link->search.open(message->number, path) :
			 -1;
	struct image image;

	if (image_parse(&image, fd))
		link->bytes_given += image.size_on_disk;
	else
		file_close(&fd);
	if (!message_send(link->socket, (struct message){ MESSAGE_OPENED }, NULL, fd) &&
	    errno == EAGAIN)
		link_fail(link, "hung");
	drop_bytes(&link->incoming, message->size);
	image_free(&image);
	file_close(&fd);
	free(path);
}

static void take_answer(struct link *link, size_t size, struct buffer *answer)
{
	struct buffer spare = *answer;

	*answer = link->incoming;
	link->incoming = spare;
	buffer_clear(&link->incoming);
	buffer_add(&link->incoming, answer->data + size, answer->length - size);
	answer->length = size;
}

bool link_exchange(struct link *link, const struct buffer *question, bool with_descriptor,
		   struct buffer *answer)
{
	struct wait wait = { .ticked_at = monotonic_ns() };
	struct message message = { MESSAGE_QUESTION, 0, question->length };
	size_t openings = 0;

	if (link->failure)
		return false;
	if (with_descriptor)
		link->given = identify(link->fd);
	/* If the parser has ended, the reason is waiting to be read. */
	if (!message_send(link->socket, message, question->data, with_descriptor ? link->fd : -1) &&
	    errno != EPIPE)
		return link_fail(link, "does not take questions: %s", errno_text(errno));
	while (!link->failure && await_message(link, &wait, &message)) {
		if (message.kind == MESSAGE_ANSWER) {
			take_answer(link, message.size, answer);
			return true;
		}
		if (message.kind == MESSAGE_READY && !link->is_ready)
			link->is_ready = !clock_getcpuclockid(message.number, &link->cpu_clock);
		else if (message.kind == MESSAGE_REFUSED && !link->is_ready)
			fail_to_start(link, message.number);
		else if (message.kind == MESSAGE_ENDED)
			fail_by_status(link, message.number);
		else if (message.kind != MESSAGE_OPEN || ++openings > OPENINGS_MAX)
			link_fail(link, "gave a malformed answer");
		else if (has_time_left(link, &wait))
			open_for_parser(link, &message);
	}
	return false;
}
