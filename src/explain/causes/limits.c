/* Limits on tasks, memory, file size, priority, pending signals and the size of an exec. */
#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/mman.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/cgroup_limits.h"

/* "RLIMIT_AS (ulimit -v) is 64.0 MiB" */
static bool say_limit(struct inquiry *inquiry, const char *name, uint64_t bytes)
{
	inquiry->at_call = inquiry->facts;
	return say(inquiry, "%s is ", name) && say_size(inquiry, bytes);
}

bool tasks_ran_out(struct inquiry *inquiry)
{
	uint64_t limit = inquiry_limit(inquiry, RLIMIT_NPROC);
	const struct credentials *ids = inquiry_credentials(inquiry);
	struct cgroup_limit pids;

	if (inquiry->facts && ids && ids->uid && inquiry->facts->user_tasks >= limit &&
	    inquiry_lacks(inquiry, CAP_SYS_RESOURCE) && inquiry_lacks(inquiry, CAP_SYS_ADMIN)) {
		inquiry->at_call = true;
		return say(inquiry,
			   "RLIMIT_NPROC (ulimit -u) is %" PRIu64 ", and uid %u has %" PRIu64
			   " processes and threads",
			   limit, ids->uid, (uint64_t)inquiry->facts->user_tasks);
	}
	return !call_is(inquiry, "exec*") && cgroup_pids_reached(&pids, inquiry->task) &&
	       say(inquiry, "the cgroup %.*s has reached its pids.max of %ld (TasksMax)",
		   pids.path_length, inquiry->task->cgroup->text, pids.limit);
}

static bool exceeds(struct inquiry *inquiry, int resource, const char *name, uint64_t used_pages,
		    uint64_t wanted)
{
	uint64_t limit = inquiry_limit(inquiry, resource), used = used_pages * getpagesize();

	if (limit == RLIM_INFINITY || (wanted <= limit && used <= limit - wanted))
		return false;
	say_limit(inquiry, name, limit);
	say(inquiry, "; the process has ");
	say_size(inquiry, used);
	return say(inquiry, " and asked for ") && say_size(inquiry, wanted) &&
	       say(inquiry, " more");
}

bool locked_memory_ran_out(struct inquiry *inquiry)
{
	const struct task_facts *facts = inquiry->facts;
	const uint64_t *args = inquiry->evidence->args;

	if (!facts || !inquiry_lacks(inquiry, CAP_IPC_LOCK) ||
	    (call_is(inquiry, "mmap*") && inquiry->error != EAGAIN))
		return false;
	return exceeds(inquiry, RLIMIT_MEMLOCK, "RLIMIT_MEMLOCK (ulimit -l)", facts->locked_pages,
		       call_is(inquiry, "mlockall") ?
			       (facts->mapped_pages - facts->locked_pages) * getpagesize() :
			       args[1]);
}

/* The number after @key, which has its newline and colon; kB become bytes. */
static uint64_t meminfo_number(const char *key)
{
	struct buffer text = { 0 };
	char *unit = NULL;

	file_read(&text, 64 * KIB, "/proc/meminfo");

	const char *line = strstr(text.data, key);
	uint64_t number = line ? strtoull(line + strlen(key), &unit, 10) : 0;

	number *= unit && *unit == ' ' ? KIB : 1;
	buffer_free(&text);
	return number;
}

bool huge_pages_ran_out(struct inquiry *inquiry)
{
	const uint64_t *args = inquiry->evidence->args;

	/* The counts are those of the default size. */
	if (!(args[3] & MAP_HUGETLB))
		return false;

	uint64_t size = meminfo_number("\nHugepagesize:");
	uint64_t chosen = args[3] >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
	uint64_t left = meminfo_number("\nHugePages_Free:") - meminfo_number("\nHugePages_Rsvd:");

	return size && (!chosen || UINT64_C(1) << chosen == size) && args[1] > left * size &&
	       say(inquiry,
		   "it asked for %" PRIu64 " huge pages, and %" PRIu64 " of %" PRIu64
		   " are free (vm.nr_hugepages)",
		   (args[1] - 1) / size + 1, left, meminfo_number("\nHugePages_Total:"));
}

/* The process has often given its own memory back by now. */
static bool exceeds_strict_commitment(struct inquiry *inquiry, uint64_t wanted)
{
	uint64_t limit = meminfo_number("\nCommitLimit:"), used = meminfo_number("\nCommitted_AS:");
	uint64_t own = inquiry->facts && !inquiry_thread(inquiry) ?
			       inquiry->facts->data_pages * getpagesize() :
			       0;

	/* Up to 3% are kept back for root, and as much for the user's next process. */
	return MIN(wanted, limit) + used + own > limit - limit / 16 &&
	       say(inquiry, "vm.overcommit_memory = 2 limits the machine to ") &&
	       say_size(inquiry, limit) && say(inquiry, "; it has committed ") &&
	       say_size(inquiry, used) && say(inquiry, " now, and the process asked for ") &&
	       say_size(inquiry, wanted);
}

static bool exceeds_commitment(struct inquiry *inquiry, uint64_t wanted)
{
	long mode = sysctl_number("vm/overcommit_memory");
	struct sysinfo machine;

	if (mode == 2)
		return exceeds_strict_commitment(inquiry, wanted);
	if (mode || sysinfo(&machine))
		return false;

	uint64_t total = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;

	return wanted > total && say(inquiry, "it asked for ") && say_size(inquiry, wanted) &&
	       say(inquiry, " at once, and vm.overcommit_memory = 0 allows no more than the ") &&
	       say_size(inquiry, total) && say(inquiry, " of memory and swap");
}

bool memory_ran_out(struct inquiry *inquiry)
{
	const struct task_facts *facts = inquiry->facts;
	const uint64_t *args = inquiry->evidence->args;
	bool maps = call_is(inquiry, "mmap*");
	bool is_data = maps && args[2] & PROT_WRITE && (args[3] & MAP_TYPE) == MAP_PRIVATE;
	uint64_t wanted = maps ? args[1] : args[2] - MIN(args[1], args[2]);
	long most_mappings = sysctl_number("vm/max_map_count");

	/* A fixed mapping replaces memory that is counted already. */
	if (facts && call_is(inquiry, "mmap* mremap") && !(maps && args[3] & MAP_FIXED) &&
	    (exceeds(inquiry, RLIMIT_AS, "RLIMIT_AS (ulimit -v)", facts->mapped_pages, wanted) ||
	     (is_data &&
	      exceeds(inquiry, RLIMIT_DATA, "RLIMIT_DATA (ulimit -d)", facts->data_pages, wanted))))
		return true;
	if (facts && most_mappings > 0 && facts->mappings >= most_mappings)
		return say(inquiry, "vm.max_map_count is %ld, and the process has %u mappings",
			   most_mappings, facts->mappings);
	/* A child takes as much of the commitment as its parent has. */
	if (call_is(inquiry, "fork clone*"))
		return facts && !event_has_word(inquiry->event, "VM") &&
		       exceeds_commitment(inquiry, facts->data_pages * getpagesize());
	return is_data && !(args[3] & MAP_NORESERVE) && exceeds_commitment(inquiry, wanted);
}

bool file_size_exceeded(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	uint64_t limit = inquiry_limit(inquiry, RLIMIT_FSIZE);
	uint64_t end = MAX(evidence->descriptor.size, evidence->descriptor.position);

	if (call_is(inquiry, "pwrite*"))
		end = evidence->args[3];
	else if (call_is(inquiry, "*truncate*"))
		end = evidence->args[1];
	else if (call_is(inquiry, "fallocate"))
		end = evidence->args[2] + evidence->args[3];
	else if (!evidence->has_descriptor || call_is(inquiry, "splice copy_file_range"))
		end = limit; /* the size is unknown, but the limit is checked before any other */
	return limit != RLIM_INFINITY && end >= limit &&
	       say_limit(inquiry, "RLIMIT_FSIZE (ulimit -f)", limit);
}

bool priority_limit_reached(struct inquiry *inquiry)
{
	const uint64_t *args = inquiry->evidence->args;
	bool is_nice = call_is(inquiry, "setpriority");
	uint64_t limit = inquiry_limit(inquiry, is_nice ? RLIMIT_NICE : RLIMIT_RTPRIO);
	int policy = (int)args[1] & ~SCHED_RESET_ON_FORK;

	if (limit == RLIM_INFINITY || !inquiry_lacks(inquiry, CAP_SYS_NICE))
		return false;
	inquiry->at_call = inquiry->facts;
	if (is_nice)
		return inquiry->error == EACCES &&
		       say(inquiry,
			   "uid %u lacks CAP_SYS_NICE, and RLIMIT_NICE (ulimit -e) is %" PRIu64
			   ", so it may not lower the nice value to %d",
			   inquiry->credentials.euid, limit, (int)args[2]);
	return (policy == SCHED_FIFO || policy == SCHED_RR) &&
	       say(inquiry, "uid %u lacks CAP_SYS_NICE, and RLIMIT_RTPRIO (ulimit -r) is %" PRIu64,
		   inquiry->credentials.euid, limit);
}

bool pending_signals_ran_out(struct inquiry *inquiry)
{
	uint64_t limit = inquiry_limit(inquiry, RLIMIT_SIGPENDING);

	/* For a signal the receiver's limit counts, and only the caller's is known. */
	if (!call_is(inquiry, "timer_create") &&
	    (pid_t)inquiry->evidence->args[0] != inquiry->task->pid)
		return false;
	inquiry->at_call = inquiry->facts;
	return limit != RLIM_INFINITY && say(inquiry,
					     "the user's timers and queued signals have reached "
					     "RLIMIT_SIGPENDING (ulimit -i), "
					     "which is %" PRIu64,
					     limit);
}

bool hard_limit_reached(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	uint32_t resource = (uint32_t)evidence->args[1];
	long most_files = sysctl_number("fs/nr_open");
	struct rlimit64 wanted;

	if (evidence->args[0] || resource >= RESOURCE_LIMITS ||
	    evidence->input_size != sizeof(wanted))
		return false;
	memcpy(&wanted, &evidence->input, sizeof(wanted));
	if (resource == RLIMIT_NOFILE && most_files > 0 && wanted.rlim_max > (uint64_t)most_files)
		return say(inquiry, "fs.nr_open is %ld, and no limit on open files may exceed it",
			   most_files);
	inquiry->at_call = true;
	return inquiry->facts && wanted.rlim_max > inquiry->facts->limits[resource].hard &&
	       inquiry_lacks(inquiry, CAP_SYS_RESOURCE) &&
	       say(inquiry,
		   "the hard limit is %" PRIu64 ", and uid %u lacks CAP_SYS_RESOURCE to raise it",
		   (uint64_t)inquiry->facts->limits[resource].hard, inquiry->credentials.euid);
}

static void say_longest_word(struct inquiry *inquiry, const struct exec_facts *exec)
{
	const char *start = exec->longest_start;
	size_t length = strnlen(start, sizeof(exec->longest_start));
	const char *equals = memchr(start, '=', length);

	/* A variable's value can be a secret. */
	if (exec->longest_is_variable && equals)
		say(inquiry, "the variable %.*s", (int)(equals - start), start);
	else
		say(inquiry, "%s %u", exec->longest_is_variable ? "variable" : "argument",
		    exec->longest_index);
	say(inquiry, " has %u bytes", exec->longest);
}

bool exec_is_too_large(struct inquiry *inquiry)
{
	const struct exec_facts *exec = &inquiry->evidence->exec;
	const uint64_t word_limit = 32 * (uint64_t)getpagesize(), least = 128 * KIB, most = 6 * MIB;
	uint64_t quarter = inquiry_limit(inquiry, RLIMIT_STACK) / 4;

	if (!exec->words)
		return false;
	inquiry->at_call = true;
	if (exec->longest > word_limit) {
		say_longest_word(inquiry, exec);
		return say(inquiry, ", and exec allows %" PRIu64 " for each (MAX_ARG_STRLEN)",
			   word_limit);
	}
	say(inquiry, "%s%u arguments and variables take %" PRIu64 " bytes with their pointers",
	    exec->is_complete ? "" : "the first ", exec->words,
	    (uint64_t)exec->bytes + exec->words * sizeof(void *));
	say(inquiry, ", and exec allows %" PRIu64 " (ARG_MAX, a quarter of ulimit -s); ",
	    CLAMP(quarter, least, most));
	say(inquiry, "the longest: ");
	say_longest_word(inquiry, exec);
	return true;
}
