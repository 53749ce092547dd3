/*
 * Looks at the calls that use sockets, for failures that none of them returns. These programs are
 * apart from those of syscalls.bpf.c, so that a trace without causes does not pay for them.
 */
#pragma once

#include "lookups.h"
#include "netlink.h"
#include "overflows.h"
#include "requests.h"

#define POLLED_DESCRIPTORS 4
/* A call that took less has not slept. */
#define SHORTEST_SLEEP_NS 1000000

/* By the number of a native call. */
const volatile __u8 socket_uses[SOCKET_USE_NUMBERS];

static __always_inline enum socket_use socket_use_of(struct task_struct *task, __u32 number)
{
	return in_compat_call(task) ? USES_NO_SOCKET :
				      socket_uses[at_most(number, SOCKET_USE_NUMBERS - 1)];
}

static __always_inline struct task_state *state_of_member(struct task_struct *task)
{
	struct task_state *state = bpf_task_storage_get(&states, task, NULL, 0);

	return state && state->target.role == TASK_MEMBER ? state : NULL;
}

/* False unless the descriptor is a socket. */
__noinline int find_socket(struct socket_call *call, int fd, __u32 pid)
{
	struct file *file = file_of(fd);

	if (!call)
		return false;
	call->socket = (__u64)socket_of(file);
	if (!call->socket)
		return false;
	call->inode = BPF_CORE_READ(file, f_inode, i_ino);
	call->now_ns = bpf_ktime_get_ns();
	call->pid = pid;
	return true;
}

/* Whether the call has slept, and then ended through a timeout or a signal. */
static __always_inline bool slept_in_vain(const struct socket_call *call,
					  const struct task_state *state, int number)
{
	__s64 error = -call->result;

	return (error == (call->use < WAITS_FOR_LISTED ? EAGAIN : 0) || error == EINTR ||
		is_restart_code(error)) &&
	       state->number == number && call->now_ns - state->entry_ns >= SHORTEST_SLEEP_NS;
}

__noinline int note_vain_wait(const struct socket_call *call)
{
	if (!call)
		return 0;
	if (call->use == WAITS_FOR_LISTED) {
		for (__u32 i = 0; i < POLLED_DESCRIPTORS && i < (__u32)call->args[1]; i++)
			note_polled(call->args[0] + 8 * i, call->now_ns);
		if ((__u32)call->args[1] <= POLLED_DESCRIPTORS)
			return 0;
	}

	/* A select() without descriptors is a sleep. */
	__u64 *ended_ns =
		call->args[0] ? vain_wait_of_process(BPF_LOCAL_STORAGE_GET_F_CREATE) : NULL;

	if (ended_ns)
		*ended_ns = call->now_ns;
	return 0;
}

/* Returns whether a record is pending. */
static __always_inline bool follow_socket(const struct socket_call *call, struct task_state *state,
					  int number)
{
	struct sock *socket = (struct sock *)call->socket;
	__u16 family = BPF_CORE_READ(socket, __sk_common.skc_family);
	__u16 protocol = BPF_CORE_READ(socket, sk_protocol);
	bool is_internet = family == AF_INET || family == AF_INET6;
	bool is_datagram = is_internet && protocol == IPPROTO_UDP;

	if (call->use == ACCEPTS)
		return is_internet && call->result >= 0 && report_overflow(call);
	if (family == AF_NETLINK)
		return follow_netlink(call, state);
	if (is_datagram && follow_lookups(call, state))
		return true;
	if (is_datagram ? !lookups_of(call) :
	    is_internet ? protocol == IPPROTO_TCP :
			  family == AF_UNIX && SOCKET_STATE(socket, sk_type) == SOCK_STREAM) {
		if (follow_request(call, slept_in_vain(call, state, number)) &&
		    protocol != IPPROTO_TCP)
			state->asked_fd = call->args[0] + 1;
	}
	return is_datagram && !is_sending(call) && call->result >= 0 && report_overflow(call);
}

SEC("raw_tp")
int socket_call_returns(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = registers_of(task);
	int number = call_number(regs);
	enum socket_use use = socket_use_of(task, number);
	struct task_state *state;

	/* No tracepoint tells of Landlock's refusals. */
	if (number == native_calls.landlock_restrict_self && !context[1] &&
	    (state = state_of_member(task)))
		state->has_landlock = true;
	if (use == USES_NO_SOCKET || use == CLOSES ||
	    (use >= WAITS_FOR_LISTED && (__s64)context[1] > 0) || !(state = state_of_member(task)))
		return 0;

	struct socket_call call = { .result = context[1], .use = use };

	call_arguments(regs, false, call.args);
	if (use >= WAITS_FOR_LISTED) {
		call.now_ns = bpf_ktime_get_ns();
		if (slept_in_vain(&call, state, number))
			note_vain_wait(&call);
	} else if (find_socket(&call, call.args[0], state->target.pid) &&
		   follow_socket(&call, state, number)) {
		bpf_tail_call(context, &sender, 0);
	}
	return 0;
}

/* Returns whether a record is pending. */
__noinline int close_socket(int fd, __u32 pid)
{
	struct socket_call call = { .use = CLOSES };

	if (!rules.network || !find_socket(&call, fd, pid))
		return false;

	struct sock *socket = (struct sock *)call.socket;
	__u16 protocol = BPF_CORE_READ(socket, sk_protocol);
	/* The program has not asked why its connect failed. */
	__u32 error = SOCKET_STATE(socket, sk_err);

	if (BPF_CORE_READ(socket, __sk_common.skc_family) == AF_UNIX)
		return end_request(call.socket, pid, 0);
	if (protocol == IPPROTO_UDP)
		return fail_lookups(&call, error ?: ETIMEDOUT) || end_request(call.socket, pid, 0);
	return error && error != ECONNRESET && error != EPIPE &&
	       end_request(call.socket, pid, error);
}

SEC("raw_tp")
int socket_call_enters(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct task_state *state;
	__u64 args[CALL_ARGUMENTS];

	if (socket_use_of(task, context[1]) != CLOSES || !(state = state_of_member(task)))
		return 0;
	call_arguments(registers_of(task), false, args);
	if (close_socket(args[0], state->target.pid))
		bpf_tail_call(context, &sender, 0);
	return 0;
}

/* A thread that is killed closes nothing, and only TCP has a tracepoint for what follows. */
SEC("raw_tp")
int asker_exits(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct task_state *state = state_of_member(task);

	if (state && state->asked_fd && task->signal->flags & SIGNAL_GROUP_EXIT &&
	    close_socket(state->asked_fd - 1, state->target.pid))
		bpf_tail_call(context, &sender, 0);
	return 0;
}
