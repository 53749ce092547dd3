/* Turns an argument, and the memory that was copied for it, into a value. */
#pragma once

#include <ttop/event/event.h>

#include "../record.h"
#include "constants.h"

struct decoding {
	struct buffer *text; /* receives a string value */
	uint64_t number;     /* the argument; receives any other value */
	const struct constants *constants;

	const struct record *record;
	int index;
	bool compat, narrow;
	/* NULL if they were not copied. */
	const struct item *memory, *payload;
	const struct string *file;
};

typedef enum value_kind decoder(struct decoding *d);

enum type_flag {
	TYPE_PURE = 1 << 0,	/* its text follows from the number alone */
	TYPE_VARIES = 1 << 1,	/* see FIELD_VARIES */
	TYPE_OPTIONAL = 1 << 2, /* other arguments decide whether it has a meaning */
	TYPE_OUTPUT = 1 << 3,	/* the kernel fills it in on success */
	TYPE_SUBJECT = 1 << 4,
	TYPE_TIME = 1 << 5,	    /* half the size where times have 32 bits */
	TYPE_NATIVE_ONLY = 1 << 6,  /* laid out differently for compat calls */
	TYPE_OVERWRITTEN = 1 << 7,  /* by the call itself */
	TYPE_NEEDS_MEMORY = 1 << 8, /* shown as a pointer unless all of it was copied */
};

struct argument_type {
	const char *name;
	decoder *decode;
	uint16_t flags;
	uint8_t capture; /* enum capture_kind */
	uint8_t size;
};

/* Never NULL: an unknown name gives the type "unknown", which shows hex. */
const struct argument_type *argument_type_find(const char *name,
					       const struct constants **constants);
enum value_kind argument_decode(const struct argument_type *type, struct decoding *d);

static inline const char *item_data(const struct item *item)
{
	return (const char *)(item + 1);
}

static inline bool item_holds(const struct item *item, size_t bytes)
{
	return item && !(item->flags & ITEM_UNREADABLE) && item->length >= bytes;
}

/* Zeros stand for what was not copied. */
static inline void item_copy(void *out, size_t size, const struct item *item)
{
	memset(out, 0, size);
	memcpy(out, item_data(item), MIN(size, item->length));
}

/* Shared between the families. */

void format_buffer(struct buffer *out, const struct item *item);
void format_mode(struct buffer *out, uint32_t mode);
void format_signal(struct buffer *out, int number);
/* "exited with 1", "killed by SIGSEGV (core dumped)". */
void format_wait_status(struct buffer *out, int status);
/* Not escaped. */
void format_file(struct buffer *out, const struct item *file);
/*
 * Whom a message is for or from: the call's own @address, or else the peer of the socket @file,
 * which for a Unix socket is @file_peer. Each may be NULL. Adds nothing if none of them tells.
 */
void format_peer(struct buffer *out, const struct item *address, const struct item *file,
		 const struct item *file_peer);
void format_socket(struct buffer *out, const struct unnamed_file *socket);
enum value_kind decode_as(struct decoding *d, const struct constants *set);

decoder decode_int, decode_uint, decode_string;
decoder decode_data, decode_iovec, decode_timespec, decode_timeval;

decoder decode_fd, decode_dirfd, decode_fd_pair, decode_mode, decode_create_mode;
decoder decode_open_how, decode_stat, decode_fcntl_arg, decode_ioctl_arg, decode_name_out;
decoder decode_mount_data;

decoder decode_argv, decode_clone_flags, decode_clone_args, decode_wait_status, decode_rlimit;
decoder decode_prctl_arg, decode_signal, decode_sigset, decode_sigaction;

decoder decode_sockaddr, decode_msghdr, decode_protocol, decode_socket_option, decode_option_value;

decoder decode_pollfds, decode_epoll_event, decode_futex_value, decode_futex_timeout;
decoder decode_futex_address, decode_futex_bits;
