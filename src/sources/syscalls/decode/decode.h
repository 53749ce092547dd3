/* Turns an argument, and the memory that was copied for it, into a value. */
#pragma once

#include "../record_items.h"
#include "constants.h"
#include "types.h"

/* One argument of one call. */
struct call_argument {
	const struct record_items *items;
	int index;
	const struct argument_type *type;
	enum layout layout;
	bool all_fields;
	const struct string *file; /* the name of its descriptor's file, or NULL */
};

/* Adds a string value to @text, and puts any other into @number. */
enum value_kind argument_decode(const struct call_argument *argument, struct buffer *text,
				uint64_t *number);

struct address_item {
	struct item head;
	char bytes[SOCKADDR_BYTES];
};

/* Finds the socket address that the argument is, or that its first message has. */
bool argument_address(const struct call_argument *argument, struct address_item *out);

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
