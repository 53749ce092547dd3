/* Which calls wait on what. */
#include <sys/wait.h>
#include <ttop/base/text.h>

#include "objects.h"

static void describe_reading(struct wait_inquiry *inquiry)
{
	describe_descriptor(inquiry, (int)inquiry->call->args[0], READING);
}

static void describe_writing(struct wait_inquiry *inquiry)
{
	describe_descriptor(inquiry, (int)inquiry->call->args[0], WRITING);
}

static void describe_accept(struct wait_inquiry *inquiry)
{
	describe_reading(inquiry);
	wait_set(inquiry->wait, WAIT_LISTENER, NEEDS_WORK);
}

static void describe_connect(struct wait_inquiry *inquiry)
{
	if (!describe_unix_connect(inquiry))
		describe_writing(inquiry);
	wait_set(inquiry->wait, WAIT_SOCKET, NEEDS_ANSWER);
	inquiry->wait->verb = "waits to connect to";
}

static void describe_sync(struct wait_inquiry *inquiry)
{
	if (!strcmp(inquiry->call->name, "sync") || !strcmp(inquiry->call->name, "msync") ||
	    !descriptor_link(inquiry, (int)inquiry->call->args[0], &inquiry->wait->on))
		buffer_add_text(&inquiry->wait->on, "the disk");
	wait_set(inquiry->wait, WAIT_DISK, NEEDS_ANSWER);
}

static void describe_first_path(struct wait_inquiry *inquiry)
{
	describe_path(inquiry, inquiry->call->args[0]);
}

static void describe_second_path(struct wait_inquiry *inquiry)
{
	describe_path(inquiry, inquiry->call->args[1]);
}

static void describe_sleep(struct wait_inquiry *inquiry)
{
	wait_set(inquiry->wait, WAIT_TIMER, NEEDS_UNKNOWN);
	buffer_add_text(&inquiry->wait->on, "timer");
	inquiry->wait->is_timed = true;
}

static void describe_signal_wait(struct wait_inquiry *inquiry)
{
	wait_set(inquiry->wait, WAIT_SIGNAL, NEEDS_WORK);
	buffer_add_text(&inquiry->wait->on, "signal");
}

static void describe_queue(struct wait_inquiry *inquiry)
{
	wait_set(inquiry->wait, WAIT_EVENTS, NEEDS_WORK);
	buffer_add_text(&inquiry->wait->on,
			*inquiry->call->name == 'm' ? "message queue" : "completion queue");
}

static void describe_semaphore(struct wait_inquiry *inquiry)
{
	wait_set(inquiry->wait, WAIT_EVENTS, NEEDS_UNKNOWN);
	buffer_printf(&inquiry->wait->on, "semaphore set %d", (int)inquiry->call->args[0]);
}

/* The child that the call names, in the caller's numbering; 0 if any of several will do. */
static pid_t wanted_child(const struct wait_call *call)
{
	if (!strcmp(call->name, "waitid"))
		return (int)call->args[0] == P_PID ? (pid_t)call->args[1] : 0;
	return *call->name == 'w' ? MAX((pid_t)call->args[0], 0) : 0;
}

static void describe_child(struct wait_inquiry *inquiry)
{
	const struct wait_call *call = inquiry->call;
	struct wait *wait = inquiry->wait;
	struct id_list children = { 0 };
	pid_t wanted = wanted_child(call);

	wait_set(wait, WAIT_CHILD, NEEDS_UNKNOWN);
	buffer_add_text(&wait->on, "child");
	if (!wait_is_present(inquiry) || !inquiry->finds_holders)
		return;
	survey_children(inquiry->survey, call->pid, &children);

	bool is_nested = task_inner_id(call->pid) != call->pid;

	vector_for_each(child, &children)
		if (!wanted || wanted == (is_nested ? task_inner_id(*child) : *child))
			vector_push(&wait->holders, *child);
	vector_free(&children);
	wait->has_all_holders = true;
}

static const struct {
	const char *calls;
	void (*describe)(struct wait_inquiry *inquiry);
} families[] = {
	{ "futex futex_time64", describe_futex },
	{ "epoll_wait epoll_pwait*", describe_epoll },
	{ "read readv pread* recv* getdents* ioctl splice tee copy_file_range mq_timedreceive*",
	  describe_reading },
	{ "write writev pwrite* send* fallocate ftruncate* mq_timedsend*", describe_writing },
	{ "poll ppoll*", describe_poll },
	{ "select _newselect pselect6*", describe_select },
	{ "nanosleep clock_nanosleep*", describe_sleep },
	{ "wait4 waitid waitpid vfork clone clone3", describe_child },
	{ "accept*", describe_accept },
	{ "connect", describe_connect },
	{ "flock fcntl*", describe_file_lock },
	{ "fsync fdatasync sync* msync", describe_sync },
	{ "pause sigsuspend rt_sigsuspend rt_sigtimedwait*", describe_signal_wait },
	{ "msgrcv io_getevents io_pgetevents* io_uring_enter", describe_queue },
	{ "semop semtimedop*", describe_semaphore },
	{ "open creat stat stat64 statfs* lstat* access chdir mkdir rmdir unlink rename readlink "
	  "truncate* execve umount*",
	  describe_first_path },
	{ "openat* statx newfstatat fstatat64 faccessat* mkdirat unlinkat renameat* readlinkat "
	  "mount",
	  describe_second_path },
};

void wait_describe(struct wait *wait, const struct wait_call *call, struct survey *survey,
		   bool finds_holders)
{
	struct wait_inquiry inquiry = { wait, call, survey, survey && finds_holders };

	if (!call->name && call->is_uninterruptible) {
		wait_set(wait, WAIT_PAGE_FAULT, NEEDS_ANSWER);
		buffer_add_text(&wait->on, "a page fault");
	}
	for (size_t i = 0; call->name && i < ARRAY_SIZE(families); i++) {
		if (matches_any(call->name, families[i].calls)) {
			families[i].describe(&inquiry);
			break;
		}
	}
	/* A parent cannot be interrupted during vfork(), yet it only waits for its child. */
	if (call->is_uninterruptible && wait->object != WAIT_CHILD)
		wait->need = NEEDS_ANSWER;
	wait->has_all_holders &= wait->holders.count && !wait->is_timed;
}
