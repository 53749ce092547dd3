/* Notes the descriptors that a call waits for, since they may be closed before user space looks. */
#pragma once

#include "src/sources/syscalls/bpf/program/files.h"
#include "src/sources/time/bpf/record.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct epitem {
	struct {
		void *next;
	} rdllink;
	struct {
		int fd;
	} ffd;
};

struct eventpoll {
	struct {
		void *next;
	} rdllist;
};

struct inode___mode {
	unsigned short i_mode;
};

struct sock___backlog {
	__u32 sk_max_ack_backlog;
};

#pragma clang attribute pop

/* Of select()'s sets, the words that are searched. */
#define FD_SET_WORDS 16

__noinline int note_descriptor(struct span_record *span, int fd)
{
	if (span && fd >= 0 && span->descriptor_count < WAIT_DESCRIPTORS)
		span->descriptors[at_most(span->descriptor_count++, WAIT_DESCRIPTORS - 1)] = fd;
	return 0;
}

__noinline int note_pollfd(struct record_builder *builder, struct span_record *span, __u64 index)
{
	int fd;

	if (!builder || index >= (__u32)builder->head.args[1] ||
	    bpf_probe_read_user(&fd, sizeof(fd), (void *)builder->head.args[0] + 8 * index))
		return 0;
	return note_descriptor(span, fd);
}

/* Notes the lowest of @bits, which stand for the descriptors from @first on. */
__noinline int note_lowest_bit(struct record_builder *builder, struct span_record *span, __u64 bits,
			       __u32 first)
{
	__u32 fd = first + __builtin_popcountll((bits & -bits) - 1);

	if (!builder || !bits || fd >= (__u32)builder->head.args[0])
		return 0;
	return note_descriptor(span, fd);
}

__noinline int note_fd_set_word(struct record_builder *builder, struct span_record *span,
				__u32 word)
{
	__u64 reading = 0, writing = 0, bits;

	if (!builder || word * 64 >= (__u32)builder->head.args[0])
		return 0;
	if (builder->head.args[1])
		bpf_probe_read_user(&reading, 8, (void *)builder->head.args[1] + 8 * word);
	if (builder->head.args[2])
		bpf_probe_read_user(&writing, 8, (void *)builder->head.args[2] + 8 * word);
	bits = reading | writing;
	for (int i = 0; i < WAIT_DESCRIPTORS; i++, bits &= bits - 1)
		note_lowest_bit(builder, span, bits, word * 64);
	return 0;
}

/* The descriptor that has ended the wait on an epoll instance; -1 after a timeout. */
static __always_inline int first_ready(int epoll_fd)
{
	struct file *file = file_of(epoll_fd);
	struct eventpoll *epoll = BPF_CORE_READ(file, private_data);
	struct epitem *item;
	void *link;

	if (!bpf_core_type_exists(struct epitem) || !epoll)
		return -1;
	link = BPF_CORE_READ(epoll, rdllist.next);
	if (link == __builtin_preserve_access_index(&epoll->rdllist))
		return -1;
	item = link -
	       __builtin_preserve_field_info(((struct epitem *)0)->rdllink, BPF_FIELD_BYTE_OFFSET);
	return BPF_CORE_READ(item, ffd.fd);
}

__noinline int find_descriptors(struct record_builder *builder, struct span_record *span,
				__u32 place)
{
	if (!builder || place == DESCRIPTORS_NONE)
		return 0;
	if (place == DESCRIPTORS_IN_POLLFDS)
		for (int i = 0; i < WAIT_DESCRIPTORS; i++)
			note_pollfd(builder, span, i);
	else if (place == DESCRIPTORS_IN_FD_SETS)
		for (int i = 0; i < FD_SET_WORDS; i++)
			note_fd_set_word(builder, span, i);
	else if (place == DESCRIPTORS_IN_EPOLL)
		note_descriptor(span, first_ready(builder->head.args[0]));
	else
		note_descriptor(span, builder->head.args[at_most(place - 1, CALL_ARGUMENTS - 1)]);
	return 0;
}

/* A connection that was accepted has inherited its listener's backlog. */
__noinline int note_kind(struct span_record *span, __u64 index)
{
	struct sock___backlog *socket;
	struct inode___mode *inode;
	struct file *file;

	if (!span)
		return 0;
	index = at_most(index, WAIT_DESCRIPTORS - 1);
	file = file_of(span->descriptors[index]);
	if (!file)
		return 0;
	inode = (void *)BPF_CORE_READ(file, f_inode);
	socket = (void *)socket_of(file);
	span->modes[index] = BPF_CORE_READ(inode, i_mode);
	span->were_accepted[index] = socket && BPF_CORE_READ(socket, sk_max_ack_backlog);
	return 0;
}

static __always_inline void add_descriptors(struct record_builder *builder,
					    struct span_record *span, __u32 place)
{
	find_descriptors(builder, span, place);
	for (int i = 0; i < WAIT_DESCRIPTORS && i < span->descriptor_count; i++) {
		add_descriptor(builder, i, span->descriptors[i]);
		note_kind(span, i);
	}
}
