#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "expect.h"

static void open_and_write(void)
{
	static struct iovec parts[] = { { "one", 3 }, { "two", 3 } };
	static char back[100], many[100];
	static struct stat status;

	expect(CALL(openat, AT_FDCWD, "f", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0640),
	       "openat(dfd: CWD, filename: f, flags: RDWR|CREAT|EXCL|CLOEXEC, mode: 0640)");
	expect_cwd();
	expect(CALL(write, 3, "a \"b\"\n\033", 7),
	       "write(fd: 3<%s/f>, buf: \"a \\\"b\\\"\\n\\x1b\", count: 7)", cwd);
	memset(many, 'x', sizeof(many));
	expect(CALL(pwrite64, 3, many, 100, 7),
	       "pwrite64(fd: 3<%s/f>, buf: \"%.64s\"..., count: 100, pos: 7)", cwd, many);
	expect(CALL(pread64, 3, back, 50, 105),
	       "pread64(fd: 3<%s/f>, buf: \"xx\", count: 50, pos: 105)", cwd);
	expect(CALL(writev, 3, parts, 2), "writev(fd: 3<%s/f>, vec: [\"one\", \"two\"], vlen: 2)",
	       cwd);
	expect(CALL(lseek, 3, -2L, SEEK_END), "lseek(fd: 3<%s/f>, offset: -2, whence: END)", cwd);
	expect(CALL(fstat, 3, &status), "fstat(fd: 3<%s/f>, statbuf: {mode: REG|0640, size: 107})",
	       cwd);
	expect(CALL(flock, 3, LOCK_EX | LOCK_NB), "flock(fd: 3<%s/f>, cmd: EX|NB)", cwd);
	expect(CALL(fallocate, 3, FALLOC_FL_KEEP_SIZE, 0L, 9L),
	       "fallocate(fd: 3<%s/f>, mode: KEEP_SIZE, offset: 0, len: 9)", cwd);
	expect(CALL(read, 99, back, 1), "read(fd: 99, buf: %#lx, count: 1)", ADDRESS(back));
}

static void control(void)
{
	static struct flock lock = { .l_type = F_WRLCK, .l_start = 2, .l_len = 5 };
	static int waiting, ends[2];

	expect(CALL(fcntl, 3, F_GETFD), "fcntl(fd: 3<%s/f>, cmd: GETFD)", cwd);
	expect(CALL(fcntl, 3, F_SETFD, FD_CLOEXEC), "fcntl(fd: 3<%s/f>, cmd: SETFD, arg: CLOEXEC)",
	       cwd);
	expect(CALL(fcntl, 3, F_SETFL, O_RDWR | O_NONBLOCK),
	       "fcntl(fd: 3<%s/f>, cmd: SETFL, arg: RDWR|NONBLOCK)", cwd);
	expect(CALL(fcntl, 3, F_SETLK, &lock),
	       "fcntl(fd: 3<%s/f>, cmd: SETLK, arg: {type: WRLCK, whence: SET, start: 2, len: 5})",
	       cwd);
	expect(CALL(ioctl, 3, TIOCGWINSZ, 0L), "ioctl(fd: 3<%s/f>, cmd: TIOCGWINSZ, arg: 0x0)",
	       cwd);
	expect(CALL(ioctl, 3, 0x12345678, 1L), "ioctl(fd: 3<%s/f>, cmd: 0x12345678, arg: 0x1)",
	       cwd);
	expect(CALL(pipe2, ends, O_NONBLOCK), "pipe2(fildes: [4, 5], flags: NONBLOCK)");
	expect(CALL(ioctl, 4, FIONREAD, &waiting),
	       "ioctl(fd: 4<pipe:[%lu]>, cmd: FIONREAD, arg: [0])", inode_of(4));
	expect(CALL(dup3, 3, 5, O_CLOEXEC), "dup3(oldfd: 3<%s/f>, newfd: 5, flags: CLOEXEC)", cwd);
	expect(CALL(close, 5), "close(fd: 5<%s/f>)", cwd);
	expect(CALL(close, 5), "close(fd: 5)");
}

static void names(void)
{
	static struct open_how how = { .flags = O_RDONLY | O_DIRECTORY,
				       .resolve = RESOLVE_BENEATH };
	static char target[64];

	expect(CALL(mkdirat, AT_FDCWD, "d", 0755), "mkdirat(dfd: CWD, pathname: d, mode: 0755)");
	expect_cwd();
	expect(CALL(openat2, AT_FDCWD, "d", &how, sizeof(how)),
	       "openat2(dfd: CWD, filename: d, how: {flags: RDONLY|DIRECTORY, resolve: BENEATH}, "
	       "usize: 24)");
	expect_cwd();
	expect(CALL(symlinkat, "/no/where", 5, "l"),
	       "symlinkat(oldname: /no/where, newdfd: 5<%s/d>, newname: l)", cwd);
	expect(CALL(readlinkat, 5, "l", target, 64),
	       "readlinkat(dfd: 5<%s/d>, pathname: l, buf: /no/where, bufsiz: 64)", cwd);
	expect(CALL(renameat2, 5, "l", 5, "a b", RENAME_NOREPLACE),
	       "renameat2(olddfd: 5<%s/d>, oldname: l, newdfd: 5<%s/d>, newname: \"a b\", "
	       "flags: NOREPLACE)",
	       cwd, cwd);
	expect(CALL(mknodat, 5, "p", S_IFIFO | 0600, 0),
	       "mknodat(dfd: 5<%s/d>, filename: p, mode: IFO|0600, dev: 0x0)", cwd);
	expect(CALL(unlinkat, 5, "p", AT_REMOVEDIR),
	       "unlinkat(dfd: 5<%s/d>, pathname: p, flag: REMOVEDIR)", cwd);
	expect(CALL(faccessat2, AT_FDCWD, "/no", R_OK | X_OK, AT_EACCESS),
	       "faccessat2(dfd: CWD, filename: /no, mode: R_OK|X_OK, flags: EACCESS)");
	expect(CALL(faccessat, AT_FDCWD, "/", F_OK),
	       "faccessat(dfd: CWD, filename: /, mode: F_OK)");
	expect(CALL(statx, AT_FDCWD, "/no", AT_SYMLINK_NOFOLLOW, STATX_MODE | STATX_SIZE, 0L),
	       "statx(dfd: CWD, filename: /no, flags: SYMLINK_NOFOLLOW, mask: MODE|SIZE, buffer: "
	       "0x0)");
	expect(CALL(openat, AT_FDCWD, "/no", O_WRONLY | O_SYNC | 0x40000000),
	       "openat(dfd: CWD, filename: /no, flags: WRONLY|SYNC|0x40000000)");
	expect(CALL(openat, AT_FDCWD, 8L, 0),
	       "openat(dfd: CWD, filename: <unreadable>, flags: RDONLY)");
	unlink("f");
	expect(CALL(fchmod, 3, 04711), "fchmod(fd: 3<%s/f (deleted)>, mode: 04711)", cwd);
}

static void watches(void)
{
	expect(CALL(inotify_init1, IN_NONBLOCK | IN_CLOEXEC),
	       "inotify_init1(flags: NONBLOCK|CLOEXEC)");
	expect(CALL(inotify_add_watch, 6, "/no", IN_MODIFY | IN_CREATE | IN_ONLYDIR),
	       "inotify_add_watch(fd: 6<anon_inode:inotify>, pathname: /no, "
	       "mask: MODIFY|CREATE|ONLYDIR)");
	expect(CALL(inotify_rm_watch, 6, 7), "inotify_rm_watch(fd: 6<anon_inode:inotify>, wd: 7)");
}

static void make_calls(void)
{
	open_and_write();
	control();
	names();
	watches();
}
