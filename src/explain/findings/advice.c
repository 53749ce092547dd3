#include "advice.h"

#include <errno.h>
#include <fnmatch.h>
#include <ttop/base/errnos.h>
#include <ttop/base/memory.h>
#include <ttop/base/text.h>

#define ADVICE_TO_INSTALL "install what is missing, or correct its name or PATH"

/* The first that fits is taken. What is 0 or NULL fits all. */
static const struct {
	int error;
	const char *calls, *in_cause, *advice;
} steps[] = {
	{ 0, NULL, "seccomp", "allow the call in the seccomp profile, or in SystemCallFilter=" },
	{ 0, NULL, "CAP_", "grant that capability, or do without the privilege" },
	{ 0, NULL, "noexec", "move the file, or mount its file system without noexec" },
	{ 0, NULL, "immutable", "lift the flag with chattr -i, if the file is meant to change" },
	{ 0, NULL, "append-only", "lift the flag with chattr -a, or only append" },
	{ 0, "lookup", "NXDOMAIN", "correct the name, or add it to the name server" },
	{ 0, "lookup", NULL, "check the name server, and its address in /etc/resolv.conf" },
	{ 0, "datagrams connections", NULL,
	  "make the server take them sooner, or its queue longer" },
	{ 0, NULL, "carriage return", "give the script Unix line ends" },
	{ 0, NULL, "dangling", "restore the link's target, or point the link elsewhere" },
	{ 0, NULL, "inotify", "raise that sysctl, or watch fewer files" },
	{ 0, NULL, "inodes", "delete files there that are not needed; df -i shows the inodes" },
	{ 0, NULL, "hung up", "redirect its output to a file, or start it with nohup" },
	{ 0, NULL, "ipv6.disable", "make the program use IPv4 alone, or turn IPv6 on" },
	{ 0, NULL, "congestion control", "load its module, or choose one that the kernel has" },
	{ 0, NULL, "O_LARGEFILE", "rebuild it with -D_FILE_OFFSET_BITS=64" },
	{ 0, NULL, "not connected", "look at the result of its connect" },
	{ EINVAL, "sched_setaffinity", "CPUs", "choose among the CPUs that it may use" },
	{ EINVAL, "prlimit64", "soft", "raise the hard limit too, or ask for less" },
	{ ENODEV, NULL, "no interface", "correct the interface's name, or create it first" },
	{ EPERM, "link*", "a directory", "make a symbolic link or a bind mount instead" },
	{ EMFILE, NULL, NULL, "close what leaks, or raise the limit (ulimit -n, LimitNOFILE=)" },
	{ 0, NULL, "RLIMIT_", "raise that limit, or make the program need less" },
	{ ENOENT, "connect", NULL, "start the server, or correct the socket's path" },
	{ ENOENT, "execve*", "interpreter", "install the interpreter, or correct the #! line" },
	{ ENOENT, "execve*", NULL, ADVICE_TO_INSTALL },
	{ ENOENT, "getcwd", NULL, "start it in a directory that exists" },
	{ ENOENT, "semget shmget msgget", NULL, "start what creates it, or correct the key" },
	{ ENOENT, NULL, NULL, "create it, or correct the path that the program is given" },
	{ EACCES, NULL, NULL, "change the mode or owner, or run as a user who has access" },
	{ EPERM, NULL, NULL, "run as a user who may do this, or lift the restriction" },
	{ EROFS, NULL, NULL, "write elsewhere, or make the mount writable" },
	{ EEXIST, NULL, "(pid ", "stop that process first, or use another file" },
	{ EEXIST, NULL, NULL, "remove it if it is left over from an earlier run" },
	{ ENOTDIR, NULL, NULL, "correct the path, or move the file that is in the way" },
	{ EISDIR, NULL, NULL, "name a file, or move the directory that is in the way" },
	{ ENOTEMPTY, NULL, NULL, "empty the directory first" },
	{ ELOOP, NULL, NULL, "correct the link" },
	{ EXDEV, NULL, NULL, "keep both names on one mount, or copy the file" },
	{ ENOEXEC, NULL, NULL, "use a build for this machine, or give a script a #! line" },
	{ ETXTBSY, NULL, NULL, "wait for that process, or write a new file and rename it" },
	{ EBUSY, NULL, NULL, "stop what uses it, and try again" },
	{ ENOSPC, NULL, NULL, "free space there, or write elsewhere" },
	{ EDQUOT, NULL, NULL, "delete files, or raise the quota" },
	{ EIO, NULL, NULL, "look for errors of the device in dmesg" },
	{ ENOMEM, NULL, NULL, "give it more memory, or make it ask for less" },
	{ E2BIG, "execve*", NULL, "pass the data in a file, or in several runs" },
	{ EAGAIN, "clone* *fork", NULL, "raise the limit, or start fewer processes and threads" },
	{ EAGAIN, "flock fcntl*", NULL, "wait for the lock's holder, or stop it" },
	{ EDEADLK, NULL, NULL, "take the locks in the same order everywhere" },
	{ EADDRINUSE, NULL, "(pid ", "stop that process, or choose another address" },
	{ EADDRINUSE, NULL, "TIME_WAIT", "set SO_REUSEADDR, or wait a minute" },
	{ EADDRINUSE, NULL, NULL, "remove what is left at that address, or choose another" },
	{ EADDRNOTAVAIL, "bind", NULL, "use an address that this machine has" },
	{ ECONNREFUSED, NULL, NULL, "start the server there, or correct the address" },
	{ ECONNRESET, NULL, NULL, "look at the peer's log, or run ttop explain on it" },
	{ EPIPE, NULL, NULL, "find out why the reader left early" },
	{ ETIMEDOUT, NULL, NULL, "check that the peer is up, and that no firewall drops packets" },
	{ ENETUNREACH, NULL, NULL, "correct the address, or add a route" },
	{ EHOSTUNREACH, NULL, NULL, "check that the host is up, and the route to it" },
};

/* A shell looks along PATH without trying to run anything. */
static bool is_search_for_program(const struct suspect *suspect)
{
	const char *path = subject_of(suspect->event);

	return suspect->first_places && path && !fnmatch("*bin/*", path, 0) &&
	       call_matches(suspect->event, "*stat* *access*");
}

static bool is_missing_setting(const struct suspect *suspect)
{
	return suspect->error == ENOENT &&
	       matches_any(subject_of(suspect->event) ?: "", "/proc/sys/* /sys/*");
}

char *advise_on_failure(const struct suspect *suspect)
{
	const char *cause = event_text(suspect->event, "cause");
	const char *holder = event_text(suspect->event, "cause.holders");
	bool is_unanswered = suspect->error == ETIMEDOUT || suspect->error == EINPROGRESS;

	if (is_unanswered && holder && *holder)
		return xasprintf("see why the server does not answer: ttop explain -p %ld",
				 strtol(holder, NULL, 10));
	if (is_search_for_program(suspect))
		return xstrdup(ADVICE_TO_INSTALL);
	if (is_missing_setting(suspect))
		return xstrdup("check the name, and whether this kernel has that feature loaded");
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if ((!steps[i].error || steps[i].error == suspect->error) &&
		    (!steps[i].calls || call_matches(suspect->event, steps[i].calls)) &&
		    (!steps[i].in_cause || (cause && strstr(cause, steps[i].in_cause))))
			return xstrdup(steps[i].advice);
	if (cause || !errno_name(suspect->error))
		return NULL;
	return xasprintf("ttop trace --errno %s --why names the kernel function that refused",
			 errno_name(suspect->error));
}

char *advise_on_exit(const struct event *exit, bool has_last_words)
{
	static const struct {
		const char *in_cause, *advice;
	} by_cause[] = {
		{ "OOM killer", "give it more memory, or make it use less" },
		{ "RLIMIT_STACK", "look for endless recursion, or raise the limit" },
		{ "RLIMIT_", "raise that limit, or make the program need less" },
		{ "library", "install the library, or add its directory to LD_LIBRARY_PATH" },
		{ "seccomp", "allow the call in the seccomp profile, or in SystemCallFilter=" },
		{ "nobody reads", "find out why the reader left early" },
		{ "to itself", "read its last message, and the code that gave up" },
		{ " sent ", "find out why the sender did that" },
		{ "address", "ttop faults shows the registers and the instruction of the crash" },
	};
	const char *cause = event_text(exit, "cause");

	for (size_t i = 0; cause && i < ARRAY_SIZE(by_cause); i++)
		if (strstr(cause, by_cause[i].in_cause))
			return xstrdup(by_cause[i].advice);
	if (value_is_string(event_field(exit, "signal")))
		return NULL;
	return xstrdup(has_last_words ?
			       "go by its message: no failed call is known to be the reason" :
			       "ttop trace shows all the calls before the exit");
}
