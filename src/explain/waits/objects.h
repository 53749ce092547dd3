/* One function for each family of calls. Each describes the object that the call waits on. */
#pragma once

#include "survey.h"

struct wait_inquiry {
	struct wait *wait;
	const struct wait_call *call;
	struct survey *survey; /* NULL if nothing may be read */
	bool finds_holders;
	/* An accepted connection's last packet was a request. */
	bool owes_answer;
};

enum direction {
	READING,
	WRITING,
};

/* Whether the thread's memory and descriptors still are what the call was given. */
static inline bool wait_is_present(const struct wait_inquiry *inquiry)
{
	return inquiry->survey && !inquiry->call->is_over;
}

static inline bool wait_read(const struct wait_inquiry *inquiry, uint64_t address, void *out,
			     size_t size)
{
	return wait_is_present(inquiry) &&
	       proc_read_memory(inquiry->call->tid, address, out, size) == size;
}

static inline void wait_set(struct wait *wait, enum wait_object object, enum wait_need need)
{
	wait->object = object;
	wait->need = need;
}

/* descriptors.c */

/* Adds the text of the descriptor's link. False if it is unknown. */
bool descriptor_link(const struct wait_inquiry *inquiry, int fd, struct buffer *out);
void describe_descriptor(struct wait_inquiry *inquiry, int fd, enum direction direction);
void describe_file_lock(struct wait_inquiry *inquiry);
void describe_path(struct wait_inquiry *inquiry, uint64_t address);

/* connections.c */

/* @noted may be NULL. */
void describe_socket(struct wait_inquiry *inquiry, uint32_t inode,
		     const struct noted_descriptor *descriptor, enum direction direction);
/* False unless the call connects to a Unix socket. */
bool describe_unix_connect(struct wait_inquiry *inquiry);

/* descriptor_sets.c */

void describe_poll(struct wait_inquiry *inquiry);
void describe_select(struct wait_inquiry *inquiry);
void describe_epoll(struct wait_inquiry *inquiry);

/* futexes.c */

void describe_futex(struct wait_inquiry *inquiry);
