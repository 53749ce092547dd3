/*
 * Waits on a futex. The kernel knows no owner, so the words around it are compared with the locks
 * of the C libraries. An owner is believed only if they all fit and it is a thread of the process.
 */
#include <inttypes.h>
#include <linux/futex.h>

#include "objects.h"
#include "variables.h"

/* What glibc, musl's stdio and Rust store in a lock that has waiters. */
#define CONTENDED 2
#define MAX_TID (4 << 20)

/* glibc's pthread_mutex_t, which begins with the futex. */
enum {
	MUTEX_COUNT = 1,
	MUTEX_OWNER,
	MUTEX_USERS,
	MUTEX_KIND,
	MUTEX_WORDS = 6
};

/* In glibc's pthread_rwlock_t, readers wait on the first of these and writers on the second. */
enum {
	RWLOCK_PHASE,
	RWLOCK_WRITERS,
	RWLOCK_PADDING,
	RWLOCK_WRITER = 4
};

struct futex {
	const char *kind;
	enum wait_object object;
	uint32_t owner;	       /* in the process's numbering */
	bool owner_is_certain; /* even if there is no such thread */
	unsigned int offset;   /* of the futex in its object */
};

static bool is_glibc_mutex(const uint32_t *words, bool is_compat)
{
	const uint32_t known_kinds = 3 | 128 | 256 | 512;
	uint32_t users = words[is_compat ? MUTEX_KIND : MUTEX_USERS];
	uint32_t kind = words[is_compat ? MUTEX_USERS : MUTEX_KIND];

	return words[MUTEX_OWNER] && words[MUTEX_OWNER] <= MAX_TID && users && users < MAX_TID &&
	       !(kind & ~known_kinds) && ((kind & 3) == 1) == (words[MUTEX_COUNT] != 0);
}

static struct futex recognise(const struct wait_inquiry *inquiry)
{
	const struct wait_call *call = inquiry->call;
	int command = (int)call->args[1] & FUTEX_CMD_MASK;
	uint32_t expected = (uint32_t)call->args[2], words[MUTEX_WORDS] = { 0 };

	if (wait_is_present(inquiry))
		proc_read_memory(call->tid, call->args[0], words, sizeof(words));
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return (struct futex){ "mutex", WAIT_LOCK, words[0] & FUTEX_TID_MASK, true };
	if (words[0] == expected && expected & FUTEX_WAITERS &&
	    survey_thread(inquiry->survey, call->pid, expected & FUTEX_TID_MASK))
		return (struct futex){ "mutex", WAIT_LOCK, expected & FUTEX_TID_MASK };
	if (words[0] == CONTENDED && expected == CONTENDED &&
	    is_glibc_mutex(words, call->is_compat))
		return (struct futex){ "mutex", WAIT_LOCK, words[MUTEX_OWNER],
				       command == FUTEX_WAIT };
	/* The kernel clears this word when the thread that it names ends, and wakes the joiner. */
	if (words[0] == expected && !(call->args[1] & FUTEX_PRIVATE_FLAG) && expected > 1 &&
	    survey_thread(inquiry->survey, call->pid, expected))
		return (struct futex){ NULL, WAIT_THREAD, expected };
	if (call->waker && expected == (uint32_t)call->waker &&
	    !(call->args[1] & FUTEX_PRIVATE_FLAG))
		return (struct futex){ NULL, WAIT_THREAD };
	for (unsigned int at = RWLOCK_PHASE; at <= RWLOCK_WRITERS && expected == 3; at++)
		if (words[0] == 3 && !words[RWLOCK_PADDING - at] &&
		    !words[RWLOCK_PADDING + 1 - at] &&
		    survey_thread(inquiry->survey, call->pid, words[RWLOCK_WRITER - at]))
			return (struct futex){ "rwlock", WAIT_LOCK, words[RWLOCK_WRITER - at],
					       false, (2 + at) * sizeof(*words) };
	/* Condition variables also pass through this value, but they wait with a bit set. */
	if (expected == CONTENDED && command == FUTEX_WAIT)
		return (struct futex){ "mutex", WAIT_LOCK };
	return (struct futex){ "futex", WAIT_FUTEX };
}

static void find_owner(struct wait_inquiry *inquiry, const struct futex *futex)
{
	struct wait *wait = inquiry->wait;
	pid_t pid = inquiry->call->pid, owner = survey_thread(inquiry->survey, pid, futex->owner);
	struct proc_status status;

	/* A lock in shared memory can be held by another process. */
	if (!owner && !wait->is_private && task_inner_id(pid) == pid &&
	    !proc_read_status((pid_t)futex->owner, &status))
		owner = (pid_t)futex->owner;
	if (owner) {
		vector_push(&wait->holders, owner);
		wait->held_by_thread = wait->has_all_holders = true;
	} else if (futex->owner_is_certain && wait->is_private) {
		buffer_printf(&wait->remark,
			      "locked by thread %u, which has ended or was left behind by fork()",
			      futex->owner);
	}
}

void describe_futex(struct wait_inquiry *inquiry)
{
	const struct wait_call *call = inquiry->call;
	const struct futex futex = recognise(inquiry);
	uint64_t address = call->args[0] - futex.offset;
	struct wait *wait = inquiry->wait;

	wait->object = futex.object;
	wait->is_timed = call->args[3];
	wait->is_private = call->args[1] & FUTEX_PRIVATE_FLAG || futex.object == WAIT_THREAD;
	if (futex.owner)
		find_owner(inquiry, &futex);
	if (futex.object == WAIT_THREAD) {
		buffer_add_text(&wait->on, "thread");
		return;
	}
	wait->need = futex.object == WAIT_LOCK ? NEEDS_ANSWER : NEEDS_WORK;
	wait->relation = "held by";
	buffer_printf(&wait->on, "%s ", futex.kind);
	if (!inquiry->survey || !variable_name(inquiry->survey, call, address, &wait->on))
		buffer_printf(&wait->on, "%#" PRIx64, address);
}
