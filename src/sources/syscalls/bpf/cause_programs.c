/* The programs that only causes need. Not every kernel has their tracepoints. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "backend.h"

struct hook {
	struct bpf_program *program;
	struct bpf_link **link;
	const char *tracepoint, *earlier_name;
};

#define HOOK(name, ...)                                                  \
	{                                                                \
		skeleton->progs.name, &skeleton->links.name, __VA_ARGS__ \
	}

typedef int hook_step(const struct hook *hook);

static int for_each_hook(struct syscalls_bpf *skeleton, hook_step *step)
{
	const struct hook hooks[] = {
		HOOK(operation_completes, "io_uring_complete"),
		HOOK(operation_is_submitted, "io_uring_submit_req", "io_uring_submit_sqe"),
		HOOK(operation_is_refused, "io_uring_req_failed"),
		HOOK(socket_call_returns, "sys_exit"),
		HOOK(socket_call_enters, "sys_enter"),
		HOOK(asker_exits, "sched_process_exit"),
		HOOK(connection_changes, "inet_sock_set_state"),
		HOOK(datagram_finds_no_room, "udp_fail_queue_rcv_skb"),
		HOOK(packet_is_dropped, "kfree_skb"),
		HOOK(kernel_gives_reason, "netlink_extack"),
		HOOK(kernel_logs, "console"),
		HOOK(capability_is_checked, "cap_capable"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (step(&hooks[i]))
			return -1;
	return 0;
}

static int leave_out(const struct hook *hook)
{
	return bpf_program__set_autoload(hook->program, false);
}

/* EINVAL means that the tracepoint has fewer arguments than the program reads. */
static int attach(const struct hook *hook)
{
	if (!bpf_program__autoload(hook->program))
		return 0;
	*hook->link = bpf_program__attach_raw_tracepoint(hook->program, hook->tracepoint);
	if (!*hook->link && hook->earlier_name)
		*hook->link = bpf_program__attach_raw_tracepoint(hook->program, hook->earlier_name);
	return !*hook->link && errno != ENOENT && errno != EINVAL;
}

static int detach(const struct hook *hook)
{
	bpf_link__destroy(*hook->link);
	*hook->link = NULL;
	return 0;
}

static void name_socket_uses(uint8_t uses[SOCKET_USE_NUMBERS])
{
	uses[SYS_write] = SENDS_BUFFER;
	uses[SYS_sendto] = SENDS_BUFFER_TO;
	uses[SYS_writev] = SENDS_VECTOR;
	uses[SYS_sendmsg] = SENDS_MESSAGE;
	uses[SYS_sendmmsg] = SENDS_MESSAGES;
	uses[SYS_read] = RECEIVES_BUFFER;
	uses[SYS_recvfrom] = RECEIVES_BUFFER_FROM;
	uses[SYS_readv] = RECEIVES_VECTOR;
	uses[SYS_recvmsg] = RECEIVES_MESSAGE;
	uses[SYS_recvmmsg] = RECEIVES_MESSAGES;
	uses[SYS_accept] = uses[SYS_accept4] = ACCEPTS;
	uses[SYS_close] = CLOSES;
	uses[SYS_ppoll] = WAITS_FOR_LISTED;
	uses[SYS_pselect6] = uses[SYS_epoll_pwait] = WAITS_FOR_ANY;
#ifdef SYS_epoll_pwait2
	uses[SYS_epoll_pwait2] = WAITS_FOR_ANY;
#endif
#ifdef SYS_poll
	uses[SYS_poll] = WAITS_FOR_LISTED;
	uses[SYS_select] = uses[SYS_epoll_wait] = WAITS_FOR_ANY;
#endif
}

/* Before, the tracepoint fires in whichever thread writes a message to the console. */
static bool log_tracepoint_is_in_author(void)
{
	struct utsname system;

	return !uname(&system) && strverscmp(system.release, "5.19") >= 0;
}

void bpf_configure_causes(struct syscalls_bpf *skeleton, bool wanted)
{
	skeleton->rodata->want_causes = wanted;
	skeleton->rodata->native_calls.write = SYS_write;
	skeleton->rodata->native_calls.writev = SYS_writev;
	skeleton->rodata->native_calls.sendto = SYS_sendto;
	skeleton->rodata->native_calls.dup3 = SYS_dup3;
	skeleton->rodata->native_calls.kill = SYS_kill;
	skeleton->rodata->native_calls.tkill = SYS_tkill;
	skeleton->rodata->native_calls.tgkill = SYS_tgkill;
	skeleton->rodata->native_calls.pidfd_send_signal = SYS_pidfd_send_signal;
#ifdef SYS_dup2
	skeleton->rodata->native_calls.dup2 = SYS_dup2;
#else
	skeleton->rodata->native_calls.dup2 = SYS_dup3;
#endif
	skeleton->rodata->native_calls.landlock_restrict_self = SYS_landlock_restrict_self;
	skeleton->rodata->page_bytes = getpagesize();
	name_socket_uses(skeleton->rodata->socket_uses);
	bpf_program__set_autoload(skeleton->progs.signal_is_sent, wanted);
	bpf_program__set_autoload(skeleton->progs.kernel_logs, log_tracepoint_is_in_author());
	if (!wanted)
		for_each_hook(skeleton, leave_out);
}

int bpf_attach_cause_programs(struct syscalls_bpf *skeleton)
{
	return for_each_hook(skeleton, attach);
}

void bpf_detach_cause_programs(struct syscalls_bpf *skeleton)
{
	for_each_hook(skeleton, detach);
}
