#include <linux/sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "expect.h"

#ifdef __x86_64__
#define CLONE_REST "child_tidptr: 0x4, tls: 0x5"
#else
#define CLONE_REST "tls: 0x4, child_tidptr: 0x5"
#endif

static void children(void)
{
	static struct clone_args args = { .flags = CLONE_SIGHAND, .exit_signal = SIGCHLD };
	static const char *argv[] = { "no", "two words", "", NULL };
	static int status;
	long child = CALL(clone, CLONE_FS | SIGCHLD, 0L, 0L, 4L, 5L);

	if (!child)
		_exit(3);
	expect(child,
	       "clone(clone_flags: FS|SIGCHLD, newsp: 0x0, parent_tidptr: 0x0, " CLONE_REST ")");
	expect(CALL(wait4, child, &status, WUNTRACED, 0L),
	       "wait4(upid: %ld, stat_addr: [exited with 3], options: UNTRACED, ru: 0x0)", child);
	expect(CALL(waitid, P_ALL, 0, 0L, WEXITED | WNOHANG, 0L),
	       "waitid(which: ALL, upid: 0, infop: 0x0, options: NOHANG|EXITED, ru: 0x0)");
	expect(CALL(clone3, &args, 64L),
	       "clone3(uargs: {flags: SIGHAND, exit_signal: SIGCHLD, stack_size: 0}, size: 64)");
	expect(CALL(execve, "/no", argv, 0L),
	       "execve(filename: /no, argv: [no, \"two words\", \"\"], envp: 0x0)");
	expect(CALL(unshare, CLONE_FILES), "unshare(unshare_flags: FILES)");
}

static void settings(void)
{
	static struct rlimit impossible = { RLIM_INFINITY, 5 };

	expect(CALL(prlimit64, 0, RLIMIT_CORE, &impossible, 0L),
	       "prlimit64(pid: 0, resource: CORE, new_rlim: {cur: INFINITY, max: 5}, old_rlim: "
	       "0x0)");
	expect(CALL(prctl, PR_SET_NAME, "renamed", 0L, 0L, 0L),
	       "prctl(option: SET_NAME, arg2: renamed, arg3: 0x0, arg4: 0x0, arg5: 0x0)");
	expect(CALL(prctl, PR_SET_PDEATHSIG, SIGKILL, 0L, 0L, 0L),
	       "prctl(option: SET_PDEATHSIG, arg2: SIGKILL, arg3: 0x0, arg4: 0x0, arg5: 0x0)");
	expect(CALL(setresuid, -1, -1, -1), "setresuid(ruid: -1, euid: -1, suid: -1)");
	expect(CALL(getpriority, PRIO_PROCESS, 0), "getpriority(which: PROCESS, who: 0)");
	expect(CALL(getpid), "getpid()");
}

static void make_calls(void)
{
	children();
	settings();
}
