#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>

#include "expect.h"

static struct timespec instant = { 0, 1000 };

static void polling(void)
{
	static struct pollfd fds[] = { { 3, POLLIN | POLLOUT }, { -1, POLLPRI } };
	static struct epoll_event event = { EPOLLIN | EPOLLET };
	static struct timespec none;

	expect(CALL(eventfd2, 0, EFD_NONBLOCK), "eventfd2(count: 0, flags: NONBLOCK)");
	expect(CALL(ppoll, fds, 2, &none, 0L, 8L),
	       "ppoll(ufds: [{fd: 3, events: IN|OUT, revents: OUT}, {fd: -1, events: PRI}], nfds: "
	       "2, "
	       "tsp: {sec: 0, nsec: 0}, sigmask: 0x0, sigsetsize: 8)");
	expect(CALL(epoll_create1, EPOLL_CLOEXEC), "epoll_create1(flags: CLOEXEC)");
	expect(CALL(epoll_ctl, 4, EPOLL_CTL_ADD, 3, &event),
	       "epoll_ctl(epfd: 4<anon_inode:[eventpoll]>, op: ADD, fd: 3<anon_inode:[eventfd]>, "
	       "event: {events: IN|ET})");
	expect(CALL(clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &instant, 0L),
	       "clock_nanosleep(which_clock: MONOTONIC, flags: ABSTIME, rqtp: {sec: 0, nsec: "
	       "1000}, "
	       "rmtp: 0x0)");
}

static void futexes(void)
{
	static int word, other;

	expect(CALL(futex, &word, FUTEX_WAIT_PRIVATE, 0, &instant, 0L, 0),
	       "futex(uaddr: %#lx, op: WAIT|PRIVATE_FLAG, val: 0, utime: {sec: 0, nsec: 1000})",
	       ADDRESS(&word));
	expect(CALL(futex, &word, FUTEX_WAKE, 1, 77L, 77L, 77),
	       "futex(uaddr: %#lx, op: WAKE, val: 1)", ADDRESS(&word));
	expect(CALL(futex, &word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 9, 0L, 0L, -1),
	       "futex(uaddr: %#lx, op: WAIT_BITSET|CLOCK_REALTIME, val: 9, val3: 0xffffffff)",
	       ADDRESS(&word));
	expect(CALL(futex, &word, FUTEX_CMP_REQUEUE, 1, 2L, &other, 0),
	       "futex(uaddr: %#lx, op: CMP_REQUEUE, val: 1, utime: 2, uaddr2: %#lx, val3: 0x0)",
	       ADDRESS(&word), ADDRESS(&other));
}

static void make_calls(void)
{
	polling();
	futexes();
}
