/* Limits and switches in /proc/sys, apart from those on files and memory. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <netinet/in.h>
#include <stdio.h>

#include "rules.h"
#include "src/explain/facts/namespaces.h"

/* "kernel.msgmni", for "kernel/msgmni". */
static bool say_sysctl(struct inquiry *inquiry, const char *name)
{
	for (; *name; name++)
		buffer_add_char(&inquiry->text, *name == '/' ? '.' : *name);
	return true;
}

#define NO_CAPABILITY (-1)

/* A sysctl between @least and @most forbids the call to those without the capability. */
static const struct gate {
	const char *calls, *word;
	int error;
	const char *sysctl;
	long least, most;
	int capability;
	const char *forbids;
} gates[] = {
	{ "io_uring_setup", NULL, EPERM, "kernel/io_uring_disabled", 2, 2, NO_CAPABILITY,
	  "io_uring" },
	{ "io_uring_setup", NULL, EPERM, "kernel/io_uring_disabled", 1, 1, CAP_SYS_ADMIN,
	  "io_uring" },
	{ "bpf", NULL, EPERM, "kernel/unprivileged_bpf_disabled", 1, 2, CAP_BPF, "BPF" },
	{ "perf_event_open", NULL, EACCES, "kernel/perf_event_paranoid", 0, 4, CAP_PERFMON,
	  "this event" },
	{ "unshare clone*", "NEWUSER", EPERM, "kernel/unprivileged_userns_clone", 0, 0,
	  CAP_SYS_ADMIN, "user namespaces" },
	{ "*_module", NULL, EPERM, "kernel/modules_disabled", 1, 1, NO_CAPABILITY,
	  "any change of modules" },
};

bool sysctl_forbids(struct inquiry *inquiry)
{
	for (const struct gate *gate = gates; gate < gates + ARRAY_SIZE(gates); gate++) {
		if (inquiry->error != gate->error || !call_is(inquiry, gate->calls) ||
		    (gate->word && !event_has_word(inquiry->event, gate->word)) ||
		    (gate->capability != NO_CAPABILITY &&
		     !(inquiry_lacks(inquiry, gate->capability) &&
		       inquiry_lacks(inquiry, CAP_SYS_ADMIN))))
			continue;

		long value = sysctl_number(gate->sysctl);

		if (value < gate->least || value > gate->most)
			continue;
		say_sysctl(inquiry, gate->sysctl);
		say(inquiry, " is %ld, which forbids %s", value, gate->forbids);
		return gate->capability == NO_CAPABILITY ||
		       say(inquiry, " to uid %u", inquiry->credentials.euid);
	}
	return false;
}

bool ping_is_forbidden(struct inquiry *inquiry)
{
	const char *name = "net/ipv4/ping_group_range";
	int protocol = (int)inquiry->evidence->args[2];

	if (protocol != IPPROTO_ICMP && protocol != IPPROTO_ICMPV6)
		return false;

	const struct credentials *ids = inquiry_credentials(inquiry);
	pid_t member = inquiry_network_member(inquiry, 0);
	long first = namespace_sysctl(member, "net", name, 0);
	long last = namespace_sysctl(member, "net", name, 1);

	return ids && last >= 0 && (ids->fsgid < first || ids->fsgid > last) &&
	       say(inquiry, "net.ipv4.ping_group_range is %ld to %ld, and leaves out gid %u", first,
		   last, ids->fsgid);
}

bool aio_limit_reached(struct inquiry *inquiry)
{
	long limit = sysctl_number("fs/aio-max-nr");

	return limit >= 0 &&
	       say(inquiry, "fs.aio-max-nr is %ld; the machine uses %ld, and it asked for %u more",
		   limit, sysctl_number("fs/aio-nr"), (uint32_t)inquiry->evidence->args[0]);
}

bool epoll_limit_reached(struct inquiry *inquiry)
{
	long limit = sysctl_number("fs/epoll/max_user_watches");

	return limit >= 0 &&
	       say(inquiry, "the user has reached fs.epoll.max_user_watches, which is %ld", limit);
}

bool pipe_limit_reached(struct inquiry *inquiry)
{
	const uint64_t *args = inquiry->evidence->args;
	long limit = (int)args[1] == F_SETPIPE_SZ ? sysctl_number("fs/pipe-max-size") : -1;

	return limit > 0 && (uint32_t)args[2] > limit &&
	       say(inquiry, "fs.pipe-max-size is %ld, and more needs CAP_SYS_RESOURCE", limit);
}

static long count_objects(pid_t member, const char *table)
{
	struct buffer text = { 0 };
	long count = -1; /* the first line is a heading */

	namespace_read(&text, member, "ipc", table);
	for (const char *at = text.data; (at = strchr(at, '\n')); at++)
		count++;
	buffer_free(&text);
	return count;
}

/* How many objects a namespace may have, how large one may be, and all together. */
static const struct ipc_limits {
	const char *call, *table, *objects, *units;
	struct ipc_limit {
		const char *sysctl, *name;
		int index;
	} count, size, total;
} ipc_limits[] = {
	{ "semget",
	  "sysvipc/sem",
	  "semaphore sets",
	  "semaphores",
	  { "kernel/sem", "SEMMNI in kernel.sem", 3 },
	  { "kernel/sem", "SEMMSL in kernel.sem", 0 },
	  { "kernel/sem", "SEMMNS in kernel.sem", 1 } },
	{ "shmget",
	  "sysvipc/shm",
	  "shared memory segments",
	  "bytes",
	  { "kernel/shmmni", "kernel.shmmni" },
	  { "kernel/shmmax", "kernel.shmmax" },
	  { "kernel/shmall", "kernel.shmall, in pages," } },
	{ "msgget", "sysvipc/msg", "message queues", NULL, { "kernel/msgmni", "kernel.msgmni" } },
};

static long read_limit(pid_t member, const struct ipc_limit *limit)
{
	return limit->sysctl ? namespace_sysctl(member, "ipc", limit->sysctl, limit->index) : -1;
}

bool ipc_limit_reached(struct inquiry *inquiry)
{
	const struct ipc_limits *limits = ipc_limits;
	pid_t member = inquiry_ipc_member(inquiry);

	while (!call_is(inquiry, limits->call))
		limits++;

	int64_t wanted = call_is(inquiry, "semget") ? (int)inquiry->evidence->args[1] :
						      (int64_t)inquiry->evidence->args[1];
	long limit = read_limit(member, inquiry->error == EINVAL ? &limits->size : &limits->count);

	if (limit < 0)
		return false;
	if (inquiry->error == EINVAL)
		return wanted > limit && say(inquiry, "%s is %ld, and it asked for %" PRId64 " %s",
					     limits->size.name, limit, wanted, limits->units);

	long count = count_objects(member, limits->table);
	long total = read_limit(member, &limits->total);

	if (count >= limit || total < 0)
		return say(inquiry, "%s is %ld, and %ld %s exist", limits->count.name, limit, count,
			   limits->objects);
	/* The program may have removed its own objects since, so either can have been reached. */
	return say(inquiry, "it ran into a limit on %s: %s is %ld, and %s is %ld; %ld exist now",
		   limits->objects, limits->count.name, limit, limits->total.name, total, count);
}

bool namespaces_ran_out(struct inquiry *inquiry)
{
	static const struct {
		const char *flag, *name;
		bool nests; /* ENOSPC can also mean that it is nested too deep */
	} kinds[] = { { "NEWUSER", "user", true }, { "NEWPID", "pid", true }, { "NEWNS", "mnt" },
		      { "NEWNET", "net" },	   { "NEWIPC", "ipc" },	      { "NEWUTS", "uts" },
		      { "NEWCGROUP", "cgroup" },   { "NEWTIME", "time" } };
	size_t asked = 0;

	if (!inquiry_in_own_user_namespace(inquiry))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		asked += event_has_word(inquiry->event, kinds[i].flag);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		char name[40];

		snprintf(name, sizeof(name), "user/max_%s_namespaces", kinds[i].name);

		long limit =
			event_has_word(inquiry->event, kinds[i].flag) ? sysctl_number(name) : -1;

		if (!limit || (limit > 0 && asked == 1 && !kinds[i].nests))
			return say(inquiry, "the user has reached ") && say_sysctl(inquiry, name) &&
			       say(inquiry, ", which is %ld", limit);
	}
	return false;
}

/* A line of the table is "UID: USAGE KEYS/INSTANTIATED KEYS/MOST BYTES/MOST". */
bool keys_ran_out(struct inquiry *inquiry)
{
	const struct credentials *ids = inquiry_credentials(inquiry);
	struct buffer table = { 0 };
	char keys[32], bytes[32];
	bool found = false;

	file_read(&table, MIB, "/proc/key-users");
	for (char *rest = table.data, *line; ids && !found && (line = strsep(&rest, "\n"));)
		found = strtoul(line, NULL, 10) == ids->fsuid &&
			sscanf(line, "%*s %*s %*s %31s %31s", keys, bytes) == 2;
	buffer_free(&table);
	if (!ids)
		return false;
	say(inquiry, "uid %u has reached its quota of keys (kernel.keys.%s)", ids->fsuid,
	    ids->fsuid ? "maxkeys and maxbytes" : "root_maxkeys and root_maxbytes");
	return !found || say(inquiry, ": it has %s keys and %s bytes", keys, bytes);
}

bool machine_has_no_tasks_left(struct inquiry *inquiry)
{
	static const char *const limits[] = { "kernel/threads-max", "kernel/pid_max" };
	/* Numbers below this are used only once. */
	const long reserved_pids = 300;
	struct buffer load = { 0 };

	file_read(&load, KIB, "/proc/loadavg");

	const char *slash = strchr(load.data, '/');
	long tasks = slash ? strtol(slash + 1, NULL, 10) : 0;

	buffer_free(&load);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		long limit = sysctl_number(limits[i]);

		if (limit > 0 && tasks + (i ? reserved_pids : 0) >= limit - limit / 50)
			return say_sysctl(inquiry, limits[i]) &&
			       say(inquiry,
				   " is %ld, and the machine has %ld processes and threads", limit,
				   tasks);
	}
	return false;
}
