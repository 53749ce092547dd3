/* Why a process got a fatal signal, or exited before its program could start. */
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ttop/base/units.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/cgroup_limits.h"

#define LOADER_FAILURE_STATUS 127
#define NAMED_DIRECTORIES 4

static bool is_exit(const struct inquiry *inquiry)
{
	return !strcmp(inquiry->event->type->kind, "exit");
}

/* "SIGKILL"; NULL for an exit without one. */
static const char *signal_name(const struct inquiry *inquiry)
{
	return is_exit(inquiry) ? field_text(inquiry, "signal") : inquiry->call;
}

static bool say_sender(struct inquiry *inquiry, const struct sender_facts *sender)
{
	say(inquiry, "%.16s (", sender->comm);
	if (!sender->pid)
		return say(inquiry, "outside ttop's PID namespace, uid %u)", sender->uid);
	buffer_printf(&inquiry->holders, "%u %.16s%c", sender->pid, sender->comm, '\0');
	return say(inquiry, "pid %u, uid %u)", sender->pid, sender->uid);
}

static const struct sender_facts *sender_of(struct inquiry *inquiry)
{
	const struct sender_facts *sender = &inquiry->evidence->death.sender;

	if (sender->was_raised_again)
		inquiry->caveat = "the process caught it, and then raised it again";
	return sender;
}

bool signal_was_sent(struct inquiry *inquiry)
{
	const struct sender_facts *sender = sender_of(inquiry);
	bool by_itself = (pid_t)sender->pid == inquiry->task->pid;
	const char *name = signal_name(inquiry);

	inquiry->at_call = true;
	if (!name || !sender->signal)
		return false;
	if (sender->origin == SENT_BY_PROCESS && by_itself)
		return say(inquiry, "it sent %s to itself%s", name,
			   sender->signal == SIGABRT ? ", as abort() does" : "");
	if (sender->origin == SENT_BY_PROCESS)
		return say_sender(inquiry, sender) && say(inquiry, " sent %s", name);
	if (sender->origin == SENT_AT_PARENT_DEATH)
		return say(inquiry, "its parent ") && say_sender(inquiry, sender) &&
		       say(inquiry, " ended, and it had asked for %s then (PR_SET_PDEATHSIG)",
			   name);
	return sender->origin == SENT_FOR_PROCESS && !by_itself && sender->signal == SIGKILL &&
	       !inquiry->evidence->death.by_oom_killer &&
	       say(inquiry, "the kernel sent SIGKILL during a call of ") &&
	       say_sender(inquiry, sender) && say(inquiry, ", as it does for cgroup.kill");
}

static bool say_memory_limit(struct inquiry *inquiry, const struct memory_limit_facts *limit)
{
	const char *path = limit->is_unified ? string_text(inquiry->task->cgroup) : NULL;
	const char *end = path && *path == '/' ? path + strlen(path) : NULL;

	for (uint32_t i = 0; end && i < limit->levels_up; i++)
		end = memrchr(path, '/', end - path);
	if (end)
		say(inquiry, "; the cgroup %.*s has run into its memory.max of ",
		    (int)MAX(end - path, 1), path);
	else
		say(inquiry, "; a cgroup that holds it has run into its memory limit of ");
	return say_size(inquiry, limit->pages * getpagesize());
}

bool oom_killer_chose(struct inquiry *inquiry)
{
	const struct death_facts *death = &inquiry->evidence->death;
	struct cgroup_limit memory;

	if (!death->by_oom_killer || WTERMSIG(inquiry->evidence->args[0]) != SIGKILL)
		return false;
	say(inquiry, "the OOM killer chose it");
	inquiry->at_call = true;
	if (death->sender.memory_limit.pages)
		return say_memory_limit(inquiry, &death->sender.memory_limit);
	/* With memory.oom.group, those that die later find the memory free again. */
	inquiry->at_call = !cgroup_memory_reached(&memory, inquiry->task);
	return inquiry->at_call ||
	       (say(inquiry, "; the cgroup %.*s has run into its memory.max of ",
		    memory.path_length, inquiry->task->cgroup->text) &&
		say_size(inquiry, memory.limit));
}

static bool say_missing_page(struct inquiry *inquiry, const struct sender_facts *sender)
{
	const struct mapped_file_facts *file = &sender->mapped_file;

	if (!file->magic)
		return say(inquiry,
			   "it touched address 0x%" PRIx64
			   ", whose page the mapped file cannot supply",
			   (uint64_t)sender->address);
	say(inquiry, "it touched byte %" PRIu64 " of the mapped file %.*s, ",
	    (uint64_t)file->offset, (int)sizeof(file->name), file->name);
	if (file->offset >= file->size)
		return say(inquiry, "which has only %" PRIu64 " bytes", (uint64_t)file->size);
	return say(inquiry,
		   file->magic == TMPFS_MAGIC ?
			   "and its tmpfs had no room for that page" :
		   file->magic == HUGETLBFS_MAGIC ?
			   "and no huge page was free" :
			   "and its file system could not read that page or make room for it");
}

static bool say_fault(struct inquiry *inquiry, const struct sender_facts *sender)
{
	/* Room for the guard below the stack, and for a frame that jumps into it. */
	const uint64_t slack = 2 * MIB, page = 64 * KIB;
	uint64_t limit = inquiry_limit(inquiry, RLIMIT_STACK);
	uint64_t depth = inquiry->facts->stack_top - sender->address;

	/* A wild address that is not canonical comes without one. */
	if (sender->code <= 0 || sender->code == SI_KERNEL)
		return false;
	if (sender->signal == SIGSEGV && limit != RLIM_INFINITY && depth + page >= limit &&
	    depth < limit + slack)
		return say(inquiry, "its stack outgrew RLIMIT_STACK (ulimit -s), which is ") &&
		       say_size(inquiry, limit);
	if (sender->signal == SIGSEGV && sender->code <= SEGV_ACCERR)
		return say(inquiry, "it touched address 0x%" PRIx64 ", %s",
			   (uint64_t)sender->address,
			   sender->code == SEGV_MAPERR ? "where nothing is mapped" :
							 "in a way that the mapping forbids");
	return sender->signal == SIGBUS && sender->code == BUS_ADRERR &&
	       say_missing_page(inquiry, sender);
}

static bool say_cpu_limit(struct inquiry *inquiry, uint32_t signal)
{
	const struct task_facts *facts = inquiry->facts;
	uint64_t used_s = inquiry->evidence->death.cpu_ns / NS_PER_S;
	/* The kernel raises the soft limit by a second whenever it sends SIGXCPU. */
	uint64_t limit = signal == SIGKILL ? facts->limits[RLIMIT_CPU].hard :
					     facts->limits[RLIMIT_CPU].soft - 1;

	return used_s >= limit &&
	       say(inquiry, "it used up the %s RLIMIT_CPU (ulimit -t) of %" PRIu64 " s",
		   signal == SIGKILL ? "hard" : "soft", limit);
}

/* As with RLIMIT_CPU, the kernel has raised the soft limit by a second. */
static bool say_real_time_limit(struct inquiry *inquiry, const struct sender_facts *sender)
{
	const uint64_t second_us = 1000000;
	bool is_hard = sender->signal == SIGKILL;
	uint64_t limit = is_hard ? inquiry->facts->limits[RLIMIT_RTTIME].hard :
				   inquiry->facts->limits[RLIMIT_RTTIME].soft;

	return limit != RLIM_INFINITY && sender->from_receiver &&
	       sender->origin == SENT_BY_KERNEL && !inquiry->evidence->death.by_oom_killer &&
	       say(inquiry,
		   "it ran in real time, without blocking, for its RLIMIT_RTTIME of %" PRIu64 " us",
		   is_hard ? limit : limit - second_us);
}

bool kernel_sent_signal(struct inquiry *inquiry)
{
	const struct sender_facts *sender = sender_of(inquiry);
	const int by_seccomp = 1;

	inquiry->at_call = true;
	if (!inquiry->facts || !signal_name(inquiry))
		return false;
	switch (sender->signal) {
	case SIGPIPE:
		return say(inquiry, "it wrote to a pipe or socket that nobody reads any longer");
	case SIGXFSZ:
		return say(inquiry, "it wrote beyond RLIMIT_FSIZE (ulimit -f), which is ") &&
		       say_size(inquiry, inquiry_limit(inquiry, RLIMIT_FSIZE));
	case SIGXCPU:
	case SIGKILL:
		return say_cpu_limit(inquiry, sender->signal) ||
		       say_real_time_limit(inquiry, sender);
	case SIGSEGV:
	case SIGBUS:
		return say_fault(inquiry, sender);
	case SIGFPE:
		return sender->code == FPE_INTDIV &&
		       say(inquiry, "it divided an integer by zero, or the quotient overflowed");
	case SIGILL:
		return sender->code > 0 && sender->code != SI_KERNEL &&
		       say(inquiry,
			   "the instruction at 0x%" PRIx64 " is a trap, or one that this CPU lacks",
			   (uint64_t)sender->address);
	case SIGSYS:
		return sender->code == by_seccomp &&
		       say(inquiry, "a seccomp filter answered a call with SIGSYS");
	case SIGALRM:
		return say(inquiry, "a timer of its own ran out, as set by alarm()");
	case SIGINT:
	case SIGQUIT:
		return !sender->code && say(inquiry, "%s was typed on its terminal",
					    sender->signal == SIGINT ? "Ctrl-C" : "Ctrl-\\");
	case SIGHUP:
		return !sender->code && say(inquiry, "its terminal hung up, or its session or job "
						     "lost the process that controlled it");
	default:
		return false;
	}
}

/* Programs probe for optional libraries, so the loader's status or a message must point to it. */
bool library_was_not_found(struct inquiry *inquiry)
{
	const struct string *tries = inquiry->evidence->library_tries;
	struct value status = event_field(inquiry->event, "status");
	const char *message = field_text(inquiry, "last_stderr");
	size_t count = 0;

	/* Without BPF, the try that succeeds is not seen. */
	if (!tries || !inquiry->facts || status.kind != VALUE_SIGNED)
		return false;

	const char *name = path_basename(tries->text);

	if (message ? !strstr(message, name) : status.as.number != LOADER_FAILURE_STATUS)
		return false;
	inquiry->at_call = true;
	say(inquiry, "the library %s was never found; it was looked for in ", name);
	for (const char *at = tries->text; at < tries->text + tries->length; at += strlen(at) + 1)
		if (count++ < NAMED_DIRECTORIES)
			say(inquiry, "%s%.*s", count > 1 ? ", " : "",
			    (int)MAX(path_basename(at) - at - 1, 1),
			    *at == '/' || strchr(at, '/') ? at : ".");
	return count <= NAMED_DIRECTORIES ||
	       say(inquiry, " and %zu more directories", count - NAMED_DIRECTORIES);
}
