/*
 * What musl and older systems lack. configure has the compiler include this first, with a LACKS_
 * macro for each missing thing, and only if there is any.
 */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#ifdef LACKS_STATX
#include <fcntl.h>
#include <sys/stat.h>

#include <linux/stat.h>

static inline int statx(int directory, const char *path, int flags, unsigned int mask,
			struct statx *out)
{
	return (int)syscall(SYS_statx, directory, path, flags, mask, out);
}
#endif

#ifdef LACKS_RENAMEAT2
#define RENAME_NOREPLACE (1 << 0)

static inline int renameat2(int from_directory, const char *from, int to_directory, const char *to,
			    unsigned int flags)
{
	return (int)syscall(SYS_renameat2, from_directory, from, to_directory, to, flags);
}
#endif

#ifdef LACKS_MALLOC_TRIM
/* musl gives memory back as it is freed. */
static inline int malloc_trim(size_t unused)
{
	return 0;
}

#define mallopt(option, value) ((void)0)
#endif

#ifdef LACKS_PERF_FORMAT_LOST
#include <linux/perf_event.h>

#define PERF_FORMAT_LOST (1U << 4)
#endif

#ifdef LACKS_STRERRORNAME_NP
#include <errno.h>
#include <signal.h>
#include <string.h>

static inline const char *strerrorname_np(int number)
{
	switch (number) {
#define ERRNO(name) \
	case name:  \
		return #name;
#include "errnos.def"
#undef ERRNO
	default:
		return NULL;
	}
}

static inline const char *strerrordesc_np(int number)
{
	return !number || strerrorname_np(number) ? strerror(number) : NULL;
}

/* x86-64 and arm64 number them alike. */
static inline const char *sigabbrev_np(int number)
{
	static const char *const names[] = {
		NULL,	  "HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",
		"FPE",	  "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM",
		"STKFLT", "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",
		"XCPU",	  "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS",
	};

	return (size_t)number < sizeof(names) / sizeof(*names) ? names[number] : NULL;
}

static inline const char *sigdescr_np(int number)
{
	return sigabbrev_np(number) ? strsignal(number) : NULL;
}
#endif

#ifdef LACKS_PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP
/* musl keeps a mutex's type in its first word. */
#define PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP          \
	{                                               \
		{                                       \
			{                               \
				PTHREAD_MUTEX_RECURSIVE \
			}                               \
		}                                       \
	}
#endif

#ifdef LACKS_FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

#ifdef LACKS_TEP_FIELD_IS_RELATIVE
/* So old a libtraceevent never sets it. */
#define TEP_FIELD_IS_RELATIVE 256
#endif

#ifdef LACKS_TEP_PARSE_PRINTK_FORMATS
/* The kernel's constant strings then show as addresses. */
#define tep_parse_printk_formats(formats, text) ((void)0)
#endif

/* From 424 on, all architectures have the same numbers. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_quotactl_fd
#define SYS_quotactl_fd 443
#endif
#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444
#endif
#ifndef SYS_landlock_add_rule
#define SYS_landlock_add_rule 445
#endif
#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self 446
#endif
