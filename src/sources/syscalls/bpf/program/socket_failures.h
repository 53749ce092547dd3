/* Queues the record of a failure on a socket that no syscall returns. */
#pragma once

#include "network_types.h"
#include "pending.h"

/* A program that drops an attempt sooner than this has not waited for it. */
#define SHORTEST_WAIT_NS 50000000

/* A call that has used a socket. */
struct socket_call {
	__u64 socket, inode;
	__u64 args[CALL_ARGUMENTS];
	__s64 result;
	__u64 now_ns;
	__u32 use; /* enum socket_use */
	__u32 pid;
};

struct socket_failure {
	__u64 socket;
	__u64 start_ns; /* 0 if it has no duration */
	__u32 kind, error, note_size;
};

/* If it returns true, the caller fills in the builder's note, and must then call the sender. */
__noinline int queue_socket_failure(const struct socket_failure *failure)
{
	struct record_builder *builder = this_builder();

	if (!failure || !builder)
		return false;

	__u64 duration_ns = failure->start_ns ? bpf_ktime_get_ns() - failure->start_ns : 0;
	struct record *head = &builder->pending[0].head;

	if (!errno_set_has(&rules.errnos, failure->error) || duration_ns < rules.min_duration_ns ||
	    !queue_blank_record(failure->kind, failure->note_size))
		return false;
	head->number = -1;
	head->result = -(__s64)failure->error;
	head->duration_ns = duration_ns;
	head->flags = (failure->start_ns ? RECORD_TIMED : 0) |
		      (bpf_get_current_task_btf()->flags & PF_EXITING ? RECORD_NO_STACK : 0);
	builder->pending[0].error = failure->error;
	builder->file = file_of_socket((struct sock *)failure->socket);
	return true;
}

/* Where a message lies in the program's memory. */
struct message {
	__u64 data, size, address;
	bool only_peeked;
};

/*
 * Finds the first buffer of message @index, as far as the call got, or all of it if that failed.
 * Only sendmmsg() and recvmmsg() have several.
 */
__noinline int locate_message(struct message *out, const struct socket_call *call, __u32 index)
{
	const __u32 peek = 2;
	struct {
		__u64 name, name_size, vector, unused[4];
		__u32 size, padding; /* only in a list of messages */
	} header = {};
	__u64 buffer[2] = {}, flags = 0;

	if (!out || !call)
		return 0;
	*out = (struct message){ call->args[1], call->result < 0 ? call->args[2] : call->result };
	switch (call->use) {
	case SENDS_BUFFER_TO:
	case RECEIVES_BUFFER_FROM:
		out->address = call->args[4];
		out->only_peeked = call->args[3] & peek;
		return 0;
	case SENDS_VECTOR:
	case RECEIVES_VECTOR:
		header.vector = call->args[1];
		break;
	case SENDS_MESSAGE:
	case RECEIVES_MESSAGE:
		bpf_probe_read_user(&header, 3 * sizeof(__u64), (void *)call->args[1]);
		flags = call->args[2];
		break;
	case SENDS_MESSAGES:
	case RECEIVES_MESSAGES:
		bpf_probe_read_user(&header, sizeof(header),
				    (void *)call->args[1] + index * sizeof(header));
		out->size = header.size;
		flags = call->args[3];
		break;
	default:
		return 0;
	}
	bpf_probe_read_user(buffer, sizeof(buffer), (void *)header.vector);
	out->data = buffer[0];
	out->size = call->result >= 0 && out->size < buffer[1] ? out->size : buffer[1];
	out->address = header.name_size << 32 ? header.name : 0;
	out->only_peeked = flags & peek;
	return 0;
}

static __always_inline bool is_sending(const struct socket_call *call)
{
	return call->use <= SENDS_MESSAGES;
}
