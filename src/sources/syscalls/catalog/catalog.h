/* The syscalls of both ABIs: their names and what their arguments are. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/event/event.h>

#include "copy_plan.h"
#include "src/sources/syscalls/decode/decode.h"

#define NO_ARGUMENT (-1)

struct argument {
	char name[24];
	const struct argument_type *type;
	struct capture capture;
	/* The text of the last number, for a type that depends on nothing else. */
	uint64_t last_number;
	const struct string *last_text;
};

struct syscall {
	char name[40];
	int number;
	bool compat;
	enum layout layout;
	bool is_operation; /* of io_uring; its number is the opcode */
	bool known;	   /* it has a name */
	bool has_peer;	   /* it sends or receives a message on a socket */
	bool returns_fd, returns_address;
	uint16_t plan_flags; /* those that follow from the call's nature */
	int argument_count;
	struct argument arguments[CALL_ARGUMENTS];
	int path, descriptor, subject,
		address; /* the first argument of each sort, or NO_ARGUMENT */
	const struct event_type *type, *lost_type; /* made at their first events */
};

/* One thread at a time uses it. A zeroed one is empty. */
struct catalog {
	struct syscall *planned[2][PLANNED_NUMBERS - 1];
	struct syscall *operations[URING_OPCODES];
	struct map unplanned;
	struct syscall *other;
	struct copy_plan copy_plan;
};

/* Adds the calls that ttop has descriptions of. */
void catalog_init(struct catalog *catalog);
void catalog_free(struct catalog *catalog);
/* Adds a native call, unless the number has a name. @signature is as in calls.def. */
void catalog_add(struct catalog *catalog, int number, const char *name, const char *signature);
/* Never NULL: a number without a name gets one like "syscall_9999". */
struct syscall *catalog_find(struct catalog *catalog, bool compat, int number);
/* NULL if no native call has this name. */
const struct syscall *catalog_find_name(const struct catalog *catalog, const char *name);

/* Finds the socket address among the arguments, or that of the first message. */
bool call_address(const struct syscall *call, const struct record_items *items,
		  struct address_item *out);

/* Never NULL: an opcode without a name gets one like "opcode_99". */
struct syscall *catalog_find_operation(const struct catalog *catalog, int opcode);
/* Where the argument lies in an entry of the submission queue. */
struct entry_field operation_field(const struct syscall *operation, int index);
