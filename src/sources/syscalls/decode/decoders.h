/* What the decoders share. The descriptions in ../abi/ name each without its "decode_". */
#pragma once

#include "decode.h"

/* A piece of the traced program's memory. */
struct view {
	const char *data;
	size_t size;
	uint64_t address;
	bool cut; /* there was more */
};

/* A value within an argument. */
struct decoding {
	const struct call_argument *argument;
	struct buffer *text; /* receives a string value */
	const struct argument_type *type;
	uint64_t number;   /* receives any other value */
	size_t width;	   /* of the number */
	struct view bytes; /* without data for a value in a register */

	enum value_kind (*const *decoders)(struct decoding *d); /* by enum decoder_index */
	const struct decoding *parent; /* the structure, array or pointer that it is in or behind */
	bool nested;		       /* it is part of a longer text */
	size_t element;		       /* its index in an array */
	size_t room;		       /* for a pointer: what the program offered the kernel */
	uint64_t keys[2];	       /* for choices */
	uint64_t *received;	       /* the bytes that earlier buffers of a vector did not take */
};

static inline const struct record *record_of(const struct decoding *d)
{
	return d->argument->items->record;
}

static inline bool call_succeeded(const struct decoding *d)
{
	return !(record_of(d)->flags & RECORD_NO_RESULT) && record_of(d)->result >= 0;
}

static inline size_t size_of(const struct decoding *d, const struct argument_type *type)
{
	return type->size[d->argument->layout];
}

/* At most @size bytes from @offset on. */
static inline struct view view_part(struct view view, size_t offset, size_t size)
{
	offset = MIN(offset, view.size);
	return (struct view){ view.data + offset, MIN(size, view.size - offset),
			      view.address + offset, view.cut && size > view.size - offset };
}

static inline struct view view_rest(struct view view, size_t offset)
{
	return view_part(view, offset, SIZE_MAX);
}

/* Zeros stand for what is not there. */
static inline void view_copy(void *out, size_t size, struct view view)
{
	memset(out, 0, size);
	if (view.size)
		memcpy(out, view.data, MIN(size, view.size));
}

typedef enum value_kind decoder(struct decoding *d);

/* decoding.c */

/* Goes on with another type for the same value. */
enum value_kind decode_as(struct decoding *d, const struct argument_type *type);
enum value_kind decode_as_named(struct decoding *d, const char *type);
/* A value in or behind that of @d. */
struct decoding decoding_within(const struct decoding *d, const struct argument_type *type,
				struct view bytes);
/* Decodes, and adds even a number to the text. False if there is nothing to show. */
bool add_value(struct decoding *d);
/* The same for a value within that of @d. */
bool add_named(const struct decoding *d, const char *type, struct view bytes);
void format_buffer(struct buffer *out, struct view bytes);
decoder decode_choice;

/* pointers.c */

/* False if nothing was copied for the pointer @d. */
bool pointer_follow(const struct decoding *d, struct view *out);
/* The count that belongs to the pointer which led to @d. */
uint64_t pointer_count(const struct decoding *d);
void add_elements(const struct decoding *d, const struct argument_type *type, size_t size);
decoder decode_pointer, decode_array;

/* structures.c */

/* The structure must have the member. What was not copied is empty, and its number 0. */
struct decoding member_named(const struct decoding *d, const char *name);
/* Adds "NAME: VALUE", after a comma unless the text ends in the structure's opening brace. */
void add_member(struct decoding *member, const char *name);
void add_label(struct buffer *text, const char *name);
/* Adds the opening brace and the members. */
void structure_open(struct decoding *d);
enum value_kind structure_close(struct decoding *d);
decoder decode_structure;

/* basic.c */

decoder decode_signed, decode_unsigned, decode_hex, decode_octal, decode_none, decode_errno;
decoder decode_id, decode_ids, decode_ints, decode_bits, decode_constants, decode_constants_of;
decoder decode_path, decode_buffer, decode_text, decode_c_string, decode_name, decode_iovec;
decoder decode_nanoseconds;

/* file.c */

decoder decode_fd, decode_dirfd, decode_mode, decode_create_mode, decode_device, decode_held_lock;
decoder decode_file_nanoseconds, decode_entries, decode_old_entries, decode_file_handle;
decoder decode_mount_data, decode_mount_string, decode_quota_command;

/* process.c */

decoder decode_argv, decode_clone_flags, decode_wait_status, decode_waitid_usage, decode_limit;
decoder decode_capabilities, decode_io_priority, decode_lsm_context, decode_residence;
decoder decode_flags_and_mode, decode_queued_message;

/* signals.c */

decoder decode_signal, decode_sigset, decode_handler, decode_siginfo, decode_signal_code;
decoder decode_child_status;

/* network.c */

void format_endpoint(struct buffer *out, int family, const void *address, uint16_t port);
decoder decode_socket_address, decode_ipv4, decode_ipv6, decode_hardware_address;
decoder decode_network_order, decode_option_value;

/* messages.c */

/* The pointer to the name, which knows how much room the program had for it. */
struct decoding message_name(const struct decoding *message);
decoder decode_message, decode_batched_message, decode_control;

/* netlink_messages.c: false unless the buffer @d holds messages of the call's netlink socket. */
bool add_netlink_messages(const struct decoding *d);
