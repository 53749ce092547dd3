#include "loop.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <ttop/base/crash.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>
#include <ttop/base/thread.h>
#include <ttop/base/units.h>
#include <ttop/base/vector.h>
#include <unistd.h>

/* Rings wake the loop only at a watermark, since each wake-up slows the traced program. */
#define TIMER_MS 20
#define HURRIED_TIMER_MS 1
/* After this many waits with no record, the timer is slower if all streams allow that. */
#define WAITS_BEFORE_DOZING 3
#define DOZING_TIMER_MS 500
/* Time for another CPU to finish writing a record that it has already stamped. */
#define HOLD_BACK_NS (200 * NS_PER_US)
#define RECORDS_PER_ROUND 4096
/* The first round after a wait is short, so that a flood is noticed before it fills a ring. */
#define RECORDS_AFTER_WAIT 512
/* While it is behind, capture must outweigh the hundreds of threads that may flood it. */
#define NICENESS_WHEN_BEHIND (-10)

struct ready_stream {
	uint64_t time_ns;
	struct stream *stream;
};

struct loop {
	struct loop_hooks hooks;
	int epoll_fd, wake_fd;
	pthread_t thread;
	atomic_bool running;
	_Atomic uint64_t hurried_until_ns, alarm_ns;
	atomic_uint quiet_waits; /* since the last record or wake-up */
	atomic_bool may_doze;

	/* A thread holds @turnstile while it waits for @lock, so a busy loop cannot starve it. */
	pthread_mutex_t turnstile, lock;

	VECTOR(struct stream *) streams;
	VECTOR(struct ready_stream) heap;
};

static _Thread_local bool in_capture, is_barred;

void loop_bar_thread(bool barred)
{
	is_barred = barred;
}

static void lock(struct loop *loop)
{
	if (in_capture)
		crash_exit("internal error: capture waits for itself", "Please report this.");
	if (is_barred)
		crash_exit("internal error: the screen waits for capture", "Please report this.");
	pthread_mutex_lock(&loop->turnstile);
	pthread_mutex_lock(&loop->lock);
	pthread_mutex_unlock(&loop->turnstile);
	in_capture = true;
}

static void unlock(struct loop *loop)
{
	in_capture = false;
	pthread_mutex_unlock(&loop->lock);
}

void loop_call(struct loop *loop, job_function *job, void *context)
{
	lock(loop);
	job(context);
	unlock(loop);
}

static void sift_down(struct ready_stream *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
		if (heap[at].time_ns <= heap[child].time_ns)
			return;

		struct ready_stream swapped = heap[at];

		heap[at] = heap[child];
		heap[child] = swapped;
	}
}

/* Streams learn of it one short wait ahead, so that no record slips in between. */
static void prepare_to_doze(struct loop *loop)
{
	bool may_doze = true;

	vector_for_each(stream, &loop->streams) {
		may_doze &= (*stream)->can_wait;
		if (loop->quiet_waits == WAITS_BEFORE_DOZING - 1 && (*stream)->doze)
			(*stream)->doze(*stream);
	}
	loop->may_doze = may_doze && loop->quiet_waits >= WAITS_BEFORE_DOZING;
}

/*
 * Handles records up to @limit_ns, and returns whether some are left. As the limit was read before
 * any stream, whatever caused a record, on any CPU, is visible and comes first.
 */
static bool run_round(struct loop *loop, uint64_t limit_ns, int budget)
{
	bool has_records = false;

	lock(loop);
	loop->heap.count = 0;
	vector_for_each(stream, &loop->streams) {
		uint64_t time_ns = (*stream)->peek(*stream);

		has_records |= time_ns != STREAM_EMPTY;
		if (time_ns <= limit_ns)
			vector_push(&loop->heap, (struct ready_stream){ time_ns, *stream });
	}

	struct ready_stream *heap = loop->heap.items;
	size_t count = loop->heap.count;

	if (has_records)
		loop->quiet_waits = 0;
	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	for (; count && budget; budget--) {
		heap->stream->consume(heap->stream);
		heap->time_ns = heap->stream->peek(heap->stream);
		if (heap->time_ns > limit_ns)
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	loop->hooks.after_round(loop->hooks.context, count ? heap->time_ns : limit_ns);
	prepare_to_doze(loop);
	unlock(loop);
	return count;
}

void loop_flush(struct loop *loop)
{
	uint64_t now_ns = monotonic_ns();

	while (run_round(loop, now_ns, RECORDS_PER_ROUND))
		;
}

static int timer_ms(const struct loop *loop)
{
	uint64_t now_ns = monotonic_ns(), alarm_ns = loop->alarm_ns;

	if (now_ns < loop->hurried_until_ns)
		return HURRIED_TIMER_MS;
	if (!loop->may_doze || (alarm_ns && now_ns + DOZING_TIMER_MS * NS_PER_MS >= alarm_ns &&
				now_ns < alarm_ns + NS_PER_S))
		return TIMER_MS;
	return DOZING_TIMER_MS;
}

static void wait_for_records(struct loop *loop)
{
	struct epoll_event events[64];
	int count = epoll_wait(loop->epoll_fd, events, ARRAY_SIZE(events), timer_ms(loop));
	bool is_urgent = false;

	loop->quiet_waits = count ? 0 : MIN(loop->quiet_waits + 1, WAITS_BEFORE_DOZING);
	for (int i = 0; i < count; i++)
		is_urgent |= events[i].data.u32;
	if (is_urgent)
		usleep(HOLD_BACK_NS / NS_PER_US);
}

static void *run(void *context)
{
	struct loop *loop = context;
	bool behind = false, is_raised = false;
	uint64_t raised_until_ns = 0;

	thread_raise_priority();

	const int niceness = getpriority(PRIO_PROCESS, 0);

	while (loop->running) {
		if (is_raised ? monotonic_ns() >= raised_until_ns : behind) {
			is_raised = !is_raised;
			setpriority(PRIO_PROCESS, 0,
				    niceness + (is_raised ? NICENESS_WHEN_BEHIND : 0));
		}
		if (!behind)
			wait_for_records(loop);
		behind = run_round(loop, monotonic_ns() - HOLD_BACK_NS,
				   behind ? RECORDS_PER_ROUND : RECORDS_AFTER_WAIT);
		if (behind)
			raised_until_ns = monotonic_ns() + NS_PER_S;
	}
	return NULL;
}

/* Edge-triggered, since a record may stay in its stream until its time has come. */
static int watch_fd(struct loop *loop, int fd, bool is_urgent)
{
	return epoll_ctl(
		loop->epoll_fd, EPOLL_CTL_ADD, fd,
		&(struct epoll_event){ .events = EPOLLIN | EPOLLET, .data.u32 = is_urgent });
}

struct loop *loop_alloc(const struct loop_hooks *hooks, struct error *err)
{
	struct loop *loop = xnew(struct loop);

	loop->hooks = *hooks;
	loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	loop->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (loop->epoll_fd < 0 || loop->wake_fd < 0 || watch_fd(loop, loop->wake_fd, false)) {
		error_set(err, "cannot set up the event loop: %s. Check the limit on open files.",
			  errno_text(errno));
		file_close(&loop->epoll_fd);
		file_close(&loop->wake_fd);
		free(loop);
		return NULL;
	}
	pthread_mutex_init(&loop->turnstile, NULL);
	pthread_mutex_init(&loop->lock, NULL);
	return loop;
}

void loop_start(struct loop *loop)
{
	loop->running = true;
	loop->thread = thread_spawn("ttop-capture", run, loop);
}

void loop_stop(struct loop *loop)
{
	if (!atomic_exchange(&loop->running, false))
		return;
	loop_wake(loop);
	pthread_join(loop->thread, NULL);
}

void loop_free(struct loop *loop)
{
	if (!loop)
		return;
	loop_stop(loop);
	close(loop->epoll_fd);
	close(loop->wake_fd);
	vector_free(&loop->streams);
	vector_free(&loop->heap);
	free(loop);
}

void loop_add_stream(struct loop *loop, struct stream *stream)
{
	lock(loop);
	vector_push(&loop->streams, stream);
	unlock(loop);
	/* If this fails, the timer still looks at the stream. */
	if (stream->fd >= 0)
		watch_fd(loop, stream->fd, stream->is_urgent);
	if (loop->may_doze)
		loop_wake(loop);
}

void loop_remove_stream(struct loop *loop, struct stream *stream)
{
	if (stream->fd >= 0)
		epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, stream->fd, NULL);
	lock(loop);
	for (size_t i = loop->streams.count; i-- > 0;) {
		if (loop->streams.items[i] == stream) {
			vector_remove(&loop->streams, i, 1);
			break;
		}
	}
	unlock(loop);
}

void loop_hurry(struct loop *loop, uint64_t duration_ns)
{
	loop->hurried_until_ns = monotonic_ns() + duration_ns;
	loop_wake(loop);
}

void loop_set_alarm(struct loop *loop, uint64_t time_ns)
{
	loop->alarm_ns = time_ns;
	loop_wake(loop);
}

void loop_wake(struct loop *loop)
{
	eventfd_write(loop->wake_fd, 1);
}
