/* Requests that exceed a fixed limit, contradict themselves, or name CPUs that cannot be had. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/limits.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>

#include "rules.h"
#include "src/explain/facts/cgroup_limits.h"

bool attribute_is_too_large(struct inquiry *inquiry)
{
	uint64_t size = inquiry->evidence->args[3];

	inquiry->at_call = true;
	return size > XATTR_SIZE_MAX &&
	       say(inquiry, "the value has %" PRIu64 " bytes, and XATTR_SIZE_MAX is %d", size,
		   XATTR_SIZE_MAX);
}

bool vector_is_too_long(struct inquiry *inquiry)
{
	uint32_t count = (uint32_t)inquiry->evidence->args[2];

	inquiry->at_call = true;
	return count > IOV_MAX &&
	       say(inquiry, "the call has %u buffers, and IOV_MAX is %d", count, IOV_MAX);
}

bool soft_limit_exceeds_hard(struct inquiry *inquiry)
{
	struct rlimit64 wanted;

	if (inquiry->evidence->input_size != sizeof(wanted))
		return false;
	memcpy(&wanted, &inquiry->evidence->input, sizeof(wanted));
	inquiry->at_call = inquiry->facts;
	return wanted.rlim_cur > wanted.rlim_max &&
	       say(inquiry, "it asked for a soft limit above the hard limit of %" PRIu64,
		   (uint64_t)wanted.rlim_max);
}

bool descriptor_is_beyond_limit(struct inquiry *inquiry)
{
	uint64_t limit = inquiry_limit(inquiry, RLIMIT_NOFILE);
	int number = (int)inquiry->evidence->args[1];
	bool polls = call_is(inquiry, "*poll*");

	inquiry->at_call = inquiry->facts;
	if (number < 0 || (uint64_t)number < limit + polls || limit == RLIM_INFINITY ||
	    inquiry->error != (polls ? EINVAL : EBADF))
		return false;
	say(inquiry, "RLIMIT_NOFILE (ulimit -n) is %" PRIu64 ", and it ", limit);
	return say(inquiry, polls ? "polls %d descriptors" : "asked for descriptor %d", number);
}

/* Whether @mask, such as "[2 3]", is whole and has none of @cpus. */
static bool has_none_of(const char *mask, const struct id_list *cpus)
{
	const char *at = mask + 1;

	for (char *end; *at != ']'; at = end) {
		long cpu = strtol(at, &end, 10);

		if (end == at || id_list_has(cpus, (int)cpu))
			return false;
	}
	return true;
}

bool cpus_are_not_available(struct inquiry *inquiry)
{
	const char *mask = field_text(inquiry, "args.user_mask_ptr");
	pid_t pid = (pid_t)inquiry->evidence->args[0];
	struct id_list cpus = { 0 };
	struct buffer allowed = { 0 };
	struct error ignored;
	bool found = false;

	if (!mask || *mask != '[')
		return false;
	if (!strcmp(mask, "[]"))
		return say(inquiry, "its mask has no CPU");
	machine_online_cpus(&cpus);
	if (has_none_of(mask, &cpus)) {
		found = say(inquiry, "none of the CPUs %s is online; the machine has %zu", mask,
			    cpus.count);
	} else if ((!pid || pid == inquiry->task->tid) &&
		   cgroup_read_cpus(&allowed, inquiry->task)) {
		cpus.count = 0;
		found = !parse_ranges(allowed.data, machine_cpu_limit(), &cpus, &ignored) &&
			has_none_of(mask, &cpus) &&
			say(inquiry, "it asked for the CPUs %s, and its cpuset has only %s", mask,
			    allowed.data);
	}
	vector_free(&cpus);
	buffer_free(&allowed);
	return found;
}
