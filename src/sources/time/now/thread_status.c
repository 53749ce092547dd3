#include "thread_status.h"

#include <stdio.h>
#include <ttop/arch/syscall_numbers.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/debuginfo/sandbox.h>

static const char *after(const struct buffer *file, const char *label)
{
	const char *at = file->length ? strstr(file->data, label) : NULL;

	return at ? at + strlen(label) : "";
}

static uint64_t number_after(const struct buffer *file, const char *label)
{
	return strtoull(after(file, label), NULL, 10);
}

/* Returns the state's letter, or NUL if the thread is gone. */
static char read_status(struct buffer *file, pid_t tid, uint64_t *switches)
{
	if (file_read(file, 16 * KIB, "/proc/%d/task/%d/status", tid, tid))
		return '\0';
	*switches = number_after(file, "\nvoluntary_ctxt_switches:") +
		    number_after(file, "\nnonvoluntary_ctxt_switches:");
	return *after(file, "\nState:\t");
}

static uint64_t cgroup_number(pid_t tid, const char *name, const char *label)
{
	struct buffer path = { 0 }, file = { 0 };
	uint64_t number = 0;

	if (cgroup_mount_point() && !proc_read_cgroup(tid, &path) &&
	    !file_read(&file, 4 * KIB, "%s%s/%s", cgroup_mount_point(), buffer_text(&path), name))
		number = number_after(&file, label);
	buffer_free(&path);
	buffer_free(&file);
	return number;
}

/* /proc has one letter for all three, so the time since the last look decides. */
static enum thread_state ready_state(struct observed_thread *thread, struct buffer *file,
				     const struct observed_thread *earlier)
{
	pid_t tid = thread->waiter.tid;
	char *rest;

	if (file_read(file, KIB, "/proc/%d/task/%d/schedstat", tid, tid))
		return STATE_RUNNING;
	thread->cpu_ns = strtoull(file->data, &rest, 10);
	thread->delay_ns = strtoull(rest, NULL, 10);
	thread->throttled_us = cgroup_number(tid, "cpu.stat", "\nthrottled_usec ");
	if (!earlier || !earlier->cpu_ns)
		return STATE_RUNNING;

	uint64_t half_ns = (thread->read_ns - earlier->read_ns) / 2;

	if (thread->cpu_ns - earlier->cpu_ns >= half_ns)
		return STATE_RUNNING;
	if ((thread->throttled_us - earlier->throttled_us) * NS_PER_US > half_ns)
		return STATE_THROTTLED;
	/* The delay is only counted once the thread gets a CPU. */
	return thread->delay_ns - earlier->delay_ns > half_ns || thread->cpu_ns == earlier->cpu_ns ?
		       STATE_RUNNABLE :
		       STATE_RUNNING;
}

/* A frozen thread looks asleep, in the freezer or on its way to a signal handler. */
static bool is_frozen(struct buffer *file, pid_t tid)
{
	if (file_read(file, KIB, "/proc/%d/task/%d/wchan", tid, tid))
		return false;
	return strstr(file->data, "refrigerator") || strstr(file->data, "do_freezer_trap") ||
	       (strstr(file->data, "get_signal") && cgroup_number(tid, "cgroup.events", "frozen "));
}

static void read_call(struct observed_thread *thread, const struct observed_thread *earlier)
{
	pid_t tid = thread->waiter.tid;

	if (earlier && earlier->has_call && earlier->switches == thread->switches) {
		thread->call = earlier->call;
		thread->has_call = true;
		thread->is_compat = earlier->is_compat;
	} else {
		thread->has_call = blocked_call_read(&thread->call, tid);
		thread->is_compat = thread->has_call && blocked_thread_is_compat(tid);
	}
	if (thread->has_call && thread->call.number >= 0 && state_is_blocked(thread->state))
		thread->waiter.call = thread->is_compat ? syscall_compat_name(thread->call.number) :
							  syscall_native_name(thread->call.number);
}

bool thread_status_read(struct observed_thread *thread, pid_t tid,
			const struct observed_thread *earlier)
{
	static const char *const conditions[STATE_COUNT] = {
		[STATE_RUNNING] = "is running",
		[STATE_RUNNABLE] = "waits for a CPU",
		[STATE_THROTTLED] = "is throttled by its cgroup's CPU quota",
		[STATE_STOPPED] = "is stopped by a signal",
		[STATE_FROZEN] = "is frozen with its cgroup",
	};
	struct waiter *waiter = &thread->waiter;
	struct buffer file = { 0 };
	char letter = read_status(&file, tid, &thread->switches);
	bool lives = letter && letter != 'Z' && letter != 'X';

	waiter->tid = tid;
	waiter->pid = (pid_t)number_after(&file, "\nTgid:");
	/* ttop's own parsers are left out, as if they had ended. */
	lives &= !sandbox_owns(waiter->pid, (pid_t)number_after(&file, "\nPPid:"));
	waiter->is_running = letter == 'R';
	thread->is_kernel = !*after(&file, "\nVmSize:");
	thread->process_threads = number_after(&file, "\nThreads:");
	thread->read_ns = monotonic_ns();
	if (lives && !file_read(&file, COMM_SIZE, "/proc/%d/task/%d/comm", tid, tid))
		snprintf(waiter->comm, COMM_SIZE, "%.*s", (int)file.length - 1, file.data);
	if (letter == 'R')
		thread->state = ready_state(thread, &file, earlier);
	else if (letter == 'T' || letter == 't')
		thread->state = STATE_STOPPED;
	else if (lives && is_frozen(&file, tid))
		thread->state = STATE_FROZEN;
	else
		thread->state = letter == 'D' ? STATE_UNINTERRUPTIBLE : STATE_SLEEPING;
	waiter->condition = letter == 't' ? "is stopped by a debugger" : conditions[thread->state];
	if (lives && !waiter->is_running)
		read_call(thread, earlier);
	buffer_free(&file);
	return lives;
}

bool thread_status_holds(const struct observed_thread *thread)
{
	struct buffer file = { 0 };
	uint64_t switches = 0;
	char letter = read_status(&file, thread->waiter.tid, &switches);

	buffer_free(&file);
	return letter && letter != 'R' && switches == thread->switches;
}
