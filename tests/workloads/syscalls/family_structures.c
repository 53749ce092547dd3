#include <dirent.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/wait.h>
#include <time.h>

#include "expect.h"

#define UPPER_HALF (0xdeadUL << 32)
/* All architectures number these alike. */
#define CACHESTAT 451
#define FUTEX_WAIT2 455
#define STATMOUNT 457
#define MSEAL 462
#define FCHROOT 472

static void files(void)
{
	static struct timespec times[] = { { 0, UTIME_OMIT }, { 5, 6 } };
	static struct flock mine = { F_WRLCK, SEEK_SET, 1, 2 }, asked = { F_RDLCK };
	static struct flock free_range = { F_RDLCK, SEEK_SET, 8, 1, 99 };
	static struct statx status;
	static char entry[24];
	long result;

	CALL(openat, AT_FDCWD, "f", O_RDWR | O_CREAT, 0600);
	CALL(openat, AT_FDCWD, "f", O_RDWR);
	result = CALL(statx, AT_FDCWD, "/dev/null", 0, STATX_BASIC_STATS, &status);
	expect(result,
	       "statx(dfd: CWD, filename: /dev/null, flags: 0, mask: BASIC_STATS, buffer: {mask: "
	       "BASIC_STATS%s|MNT_ID, mode: CHR|0666, size: 0, %srdev_major: 1, rdev_minor: 3})",
	       status.stx_mask & STATX_BTIME ? "|BTIME" : "",
	       status.stx_attributes ? "attributes: MOUNT_ROOT, " : "");
	expect(CALL(utimensat, 3, 0L, times, 0),
	       "utimensat(dfd: 3<%s/f>, utimes: [{sec: 0, nsec: OMIT}, {sec: 5, nsec: 6}], flags: "
	       "0)",
	       cwd);
	CALL(fcntl, 4, F_SETLK, &mine);
	expect(CALL(fcntl, 3, F_OFD_GETLK, &asked),
	       "fcntl(fd: 3<%s/f>, cmd: OFD_GETLK, "
	       "arg: {type: WRLCK, whence: SET, start: 1, len: 2, pid: %d})",
	       cwd, getpid());
	expect(CALL(fcntl, 3, F_GETLK, &free_range),
	       "fcntl(fd: 3<%s/f>, cmd: GETLK, arg: {type: UNLCK, whence: SET, start: 8, len: 1})",
	       cwd);
	expect(CALL(fchown, -1, 4000000000U, -1), "fchown(fd: -1, user: 4000000000, group: -1)");
	mkdir("d", 0700);
	CALL(openat, AT_FDCWD, "d", O_RDONLY);
	result = CALL(getdents64, 5, entry, sizeof(entry));
	expect(result,
	       "getdents64(fd: 5<%s/d>, dirent: [{ino: %lu, type: DIR, name: \"%s\"}], count: 24)",
	       cwd, *(unsigned long *)entry, entry + offsetof(struct dirent64, d_name));
}

static void waiting(void)
{
	static struct epoll_event wanted = { EPOLLOUT, { .u64 = 0xabc } }, ready[4];
	static struct winsize size = { 24, 80 };
	static struct timespec none;
	static fd_set readable, writable;
	static unsigned long blocked = 1 << (SIGINT - 1);
	static void *mask[] = { &blocked, (void *)8 };
	int ends[2];

	if (pipe(ends))
		return;
	FD_SET(6, &readable);
	FD_SET(7, &writable);
	FD_SET(20, &writable);
	expect(CALL(pselect6, 8, &readable, &writable, 0L, &none, mask),
	       "pselect6(n: 8, inp: [6] => [], outp: [7], exp: 0x0, tsp: {sec: 0, nsec: 0}, "
	       "sig: {sigmask: [SIGINT], sigsetsize: 8})");
	CALL(epoll_create1, 0);
	CALL(epoll_ctl, 8, EPOLL_CTL_ADD, 7, &wanted);
	expect(CALL(epoll_pwait, 8, ready, 4, 0, 0L, 8L),
	       "epoll_pwait(epfd: 8<anon_inode:[eventpoll]>, events: [{events: OUT, data: 0xabc}], "
	       "maxevents: 4, timeout: 0, sigmask: 0x0, sigsetsize: 8)");
	expect(CALL(ioctl, -1, TIOCSWINSZ, &size),
	       "ioctl(fd: -1, cmd: TIOCSWINSZ, arg: {row: 24, col: 80, xpixel: 0, ypixel: 0})");
	expect(CALL(ioctl, -1, TIOCGWINSZ, &size), "ioctl(fd: -1, cmd: TIOCGWINSZ, arg: %#lx)",
	       ADDRESS(&size));
}

static void processes(void)
{
	static struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, -7 };
	static struct __user_cap_data_struct sets[] = { { 1 << CAP_KILL }, { 0, 1 << 7 } };
	static struct perf_event_attr event = {
		PERF_TYPE_SOFTWARE, 64,		PERF_COUNT_SW_TASK_CLOCK,
		.disabled = 1,	    .mmap2 = 1, .config2 = 1
	};
	static struct sembuf wait = { 1, -1, SEM_UNDO };
	static struct msgbuf message = { 7, "m" };
	static siginfo_t information;
	pid_t child = fork();

	if (!child)
		_exit(3);
	expect(CALL(waitid, P_PID, child, &information, WEXITED, 0L),
	       "waitid(which: PID, upid: %d, infop: {signo: SIGCHLD, code: EXITED, pid: %d, uid: "
	       "%u, "
	       "status: 3}, options: EXITED, ru: 0x0)",
	       child, child, getuid());
	expect(CALL(capset, &header, sets),
	       "capset(header: {version: VERSION_3, pid: -7}, "
	       "data: {effective: [KILL], permitted: [BPF], inheritable: []})");
	expect(CALL(perf_event_open, &event, -1, -1, -1, 1L << 20),
	       "perf_event_open(attr_uptr: {type: SOFTWARE, size: 64, config: TASK_CLOCK, "
	       "flags: disabled|mmap2}, pid: -1, cpu: -1, group_fd: -1, flags: 0x100000)");
	expect(CALL(semop, -1, &wait, 1),
	       "semop(semid: -1, tsops: [{num: 1, op: -1, flg: UNDO}], nsops: 1)");
	expect(CALL(msgsnd, -1, &message, 1L, IPC_NOWAIT),
	       "msgsnd(msqid: -1, msgp: {mtype: 7, mtext: \"m\"}, msgsz: 1, msgflg: NOWAIT)");
}

static void widths_and_sets(void)
{
	char *pages = mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *end = pages + getpagesize();

	expect(CALL(epoll_create1, O_NONBLOCK), "epoll_create1(flags: 0x800)");
	expect(CALL(pidfd_open, -1, O_NONBLOCK | O_EXCL | O_CLOEXEC),
	       "pidfd_open(pid: -1, flags: NONBLOCK|THREAD|0x80000)");
	expect(CALL(pidfd_getfd, UPPER_HALF | 99, UPPER_HALF | 2, UPPER_HALF | 1),
	       "pidfd_getfd(pidfd: 99, fd: 2, flags: 0x1)");
	munmap(end, (size_t)getpagesize());
	memset(end - 3, 'e', 3);
	expect(CALL(memfd_create, end - 3, 0), "memfd_create(uname: eee..., flags: 0)");
	expect(CALL(write, -1, end - 2, 9L), "write(fd: -1, buf: \"ee\"..., count: 9)");
}

static void recent_calls(void)
{
	static unsigned long range[] = { 4096, 8192 }, request[] = { 24, 0, 0x12 };

	expect(syscall(CACHESTAT, -1, range, 0L, 0),
	       "cachestat(fd: -1, cstat_range: {off: 4096, len: 8192}, cstat: 0x0, flags: 0x0)");
	expect(syscall(FUTEX_WAIT2, 1L, 5L, 1L, 0x82, 0L, CLOCK_MONOTONIC),
	       "futex_wait(uaddr: 0x1, val: 5, mask: 0x1, flags: SIZE_U32|PRIVATE, timeout: 0x0, "
	       "clockid: MONOTONIC)");
	expect(syscall(STATMOUNT, request, 0L, 0L, 0),
	       "statmount(req: {size: 24, mnt_id: 0x0, param: MNT_BASIC|MNT_POINT}, buf: 0x0, "
	       "bufsize: 0, flags: 0)");
	expect(syscall(MSEAL, 1L, 1L, 0L), "mseal(start: 0x1, len: 1, flags: 0x0)");
	expect(syscall(FCHROOT, -1, 0), "fchroot(fd: -1, flags: 0x0)");
}

static void make_calls(void)
{
	files();
	waiting();
	processes();
	widths_and_sets();
	recent_calls();
}
