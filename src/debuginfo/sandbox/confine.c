#include "confine.h"
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ttop/base/crash.h>
#include <ttop/base/file.h>
#include <unistd.h>

#define NOBODY 65534
#define DESCRIPTORS_MAX 16
/* Of a file in memory, which is what MiniDebugInfo is unpacked to. */
#define FILE_SIZE_MAX (64 * MIB)
/* For a parser's whole life. ttop itself times each answer. */
#define CPU_SECONDS_MAX 1800

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define UNLESS_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ALLOW_IF(value) UNLESS_EQUAL_SKIP(value, 1), RETURN(SECCOMP_RET_ALLOW)
/* Libraries try calls that they can do without, such as readlink, so those fail and do not kill. */
#define REFUSE RETURN(SECCOMP_RET_ERRNO | EPERM)

static const struct sock_filter filter[] = {
	LOAD(arch),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0),
	RETURN(SECCOMP_RET_KILL_PROCESS),
	LOAD(nr),
	ALLOW_IF(SYS_pread64),
	ALLOW_IF(SYS_recvmsg),
	ALLOW_IF(SYS_sendmsg),
	ALLOW_IF(SYS_close),
	ALLOW_IF(SYS_brk),
	ALLOW_IF(SYS_mmap),
	ALLOW_IF(SYS_munmap),
	ALLOW_IF(SYS_mremap),
	ALLOW_IF(SYS_mprotect),
	ALLOW_IF(SYS_fstat),
	ALLOW_IF(SYS_lseek),
	ALLOW_IF(SYS_memfd_create),
	ALLOW_IF(SYS_write),
	ALLOW_IF(SYS_sysinfo), /* for qsort() */
	ALLOW_IF(SYS_exit_group),
	/* glibc's fstat(). */
	UNLESS_EQUAL_SKIP(SYS_newfstatat, 4),
	LOAD(args[3]),
	ALLOW_IF(AT_EMPTY_PATH),
	REFUSE,
	/* libelf asks this. Other commands take leases and send signals. */
	UNLESS_EQUAL_SKIP(SYS_fcntl, 6),
	LOAD(args[1]),
	ALLOW_IF(F_GETFD),
	ALLOW_IF(F_GETFL),
	REFUSE,
#ifdef SANITIZED
	ALLOW_IF(SYS_madvise),
	ALLOW_IF(SYS_futex),
	ALLOW_IF(SYS_sigaltstack),
	ALLOW_IF(SYS_rt_sigprocmask),
	ALLOW_IF(SYS_clock_gettime),
	ALLOW_IF(SYS_getpid),
	ALLOW_IF(SYS_gettid),
#endif
	REFUSE,
};

static bool is_confined;

static int lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return -1;
	limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_cur);
	return setrlimit(resource, &limit);
}

/* A sanitizer has reserved terabytes by now. */
static rlim_t address_space_in_use(void)
{
	struct buffer text = { 0 };
	rlim_t pages =
		file_read(&text, KIB, "/proc/self/statm") ? 0 : strtoull(text.data, NULL, 10);

	buffer_free(&text);
	return pages * getpagesize();
}

/* When the machine runs out of memory, a parser is the first to go. */
static void volunteer_for_oom_killer(void)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	file_write_all(fd, "1000", 4);
	file_close(&fd);
}

static int set_limits(void)
{
	volunteer_for_oom_killer();
	return lower_limit(RLIMIT_AS, address_space_in_use() + PARSER_MEMORY_MAX) ||
	       lower_limit(RLIMIT_CPU, CPU_SECONDS_MAX) || lower_limit(RLIMIT_CORE, 0) ||
	       lower_limit(RLIMIT_FSIZE, FILE_SIZE_MAX) ||
	       lower_limit(RLIMIT_NOFILE, DESCRIPTORS_MAX);
}

/* An ordinary user, or root of a user namespace, cannot become nobody and keeps its ids. */
static bool is_refusal(int result)
{
	return result && errno != EPERM && errno != EINVAL;
}

/*
 * The filter cannot tell fstat() from stat() of a path, so the parser gets a root with nothing of
 * interest in it. An ordinary user cannot change its root.
 */
static int hide_file_systems(void)
{
	return !chroot("/proc/self/fdinfo") && chdir("/");
}

static int drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return is_refusal(setgroups(0, NULL)) || is_refusal(setresgid(NOBODY, NOBODY, NOBODY)) ||
	       is_refusal(setresuid(NOBODY, NOBODY, NOBODY)) || syscall(SYS_capset, &header, none);
}

int confine_self(void)
{
	struct sock_fprog program = { ARRAY_SIZE(filter), (struct sock_filter *)filter };

	/* A change of user resets the first two settings. */
	if (set_limits() || hide_file_systems() || drop_privileges() || prctl(PR_SET_DUMPABLE, 0) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		return errno;
	is_confined = true;
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) __attribute__((weak));

bool confine_is_waived(void)
{
	return LLVMFuzzerTestOneInput != NULL;
}

void confine_require(void)
{
	if (!is_confined && !confine_is_waived())
		crash_exit("internal error: a file was to be parsed outside the sandbox",
			   "Please report this, with the command line.");
}
