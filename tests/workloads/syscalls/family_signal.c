#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>

#include "expect.h"

#define BIT(signal) (1UL << ((signal)-1))

static void make_calls(void)
{
	static unsigned long ignore[4] = { 1, SA_RESTART, 0, BIT(SIGINT) }, before[4];
	static unsigned long two = BIT(SIGUSR1) | BIT(SIGTERM), most = ~BIT(SIGSEGV), old;
	static struct timespec instant = { 0, 1000 };
	int pid = getpid();

	signal(SIGUSR2, SIG_DFL);
	CALL(rt_sigprocmask, SIG_SETMASK, &old, 0L, 8L);
	CALL(rt_sigaction, SIGUSR2, before, 0L, 8L);
	expect(CALL(rt_sigaction, SIGUSR2, ignore, before, 8L),
	       "rt_sigaction(sig: SIGUSR2, act: {handler: SIG_IGN, flags: RESTART, mask: "
	       "[SIGINT]}, "
	       "oact: {handler: SIG_DFL, flags: 0, mask: []}, sigsetsize: 8)");
	expect(CALL(rt_sigprocmask, SIG_BLOCK, &two, &old, 8L),
	       "rt_sigprocmask(how: BLOCK, nset: [SIGUSR1 SIGTERM], oset: [], sigsetsize: 8)");
	expect(CALL(kill, pid, SIGUSR1), "kill(pid: %d, sig: SIGUSR1)", pid);
	expect(CALL(rt_sigtimedwait, &two, 0L, &instant, 8L),
	       "rt_sigtimedwait(uthese: [SIGUSR1 SIGTERM], uinfo: 0x0, uts: {sec: 0, nsec: 1000}, "
	       "sigsetsize: 8)");
	expect(CALL(rt_sigprocmask, SIG_UNBLOCK, &most, 0L, 8L),
	       "rt_sigprocmask(how: UNBLOCK, nset: ~[SIGSEGV], oset: 0x0, sigsetsize: 8)");
	expect(CALL(tgkill, pid, pid, 0), "tgkill(tgid: %d, pid: %d, sig: 0)", pid, pid);
	expect(CALL(tgkill, pid, -1, 34), "tgkill(tgid: %d, pid: -1, sig: SIGRT_2)", pid);
	expect(CALL(signalfd4, -1, &two, 8L, SFD_CLOEXEC),
	       "signalfd4(ufd: -1, user_mask: [SIGUSR1 SIGTERM], sizemask: 8, flags: CLOEXEC)");
}
