/* What the BPF program and user space share: the settings going in, the records coming out. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <ttop/bpf/ring_layout.h>
#include <ttop/callchain/stack_copy.h>
#include <ttop/explain/kernel_facts.h>

#include "copy_rules.h"
#include "notes.h"

#define CALL_ARGUMENTS 6
/* Higher and negative numbers share the last plan. */
#define PLANNED_NUMBERS 1024
#define URING_OPCODES 128
#define ROUTINE_ERRNOS 4
#define HIGHEST_ERRNO 4095
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516

#define STRING_BYTES 4096
#define SOCKADDR_BYTES 128
#define ARGV_WORDS 128
#define ARGV_BYTES 8192

/* What to copy for an argument. */
enum capture_kind {
	CAPTURE_NOTHING,
	CAPTURE_STRING,
	CAPTURE_PATH, /* and the working directory, if the path is relative to that */
	CAPTURE_FD,
	CAPTURE_DIRFD, /* the next argument is a path relative to it */
	CAPTURE_ARGV,
	CAPTURE_BY_RULE,
};

enum capture_flag {
	CAPTURE_OF_SOCKET = 1 << 0,  /* the call sends or receives on its first argument */
	CAPTURE_IS_ADDRESS = 1 << 1, /* that the program gives for a socket */
};

struct capture {
	__u8 kind, flags;
	__u16 rule;
};

enum plan_flag {
	PLAN_SELECTED = 1 << 0,
	PLAN_NOTE_ENTRY = 1 << 1,   /* keep the time of entry */
	PLAN_SEND_ENTRY = 1 << 2,   /* the call destroys what its arguments refer to */
	PLAN_SEND_SUCCESS = 1 << 3, /* as a row */
	PLAN_SEE_SUCCESS = 1 << 4,  /* a success needs a closer look */
	PLAN_SEARCHES = 1 << 5,	    /* a success may end a search along a path list */
	PLAN_NEVER_RETURNS = 1 << 6,
	PLAN_NEVER_FAILS = 1 << 7,
	PLAN_EXECUTES = 1 << 8,
	PLAN_FORKS = 1 << 9,
	PLAN_CONNECT = 1 << 10,
	PLAN_GETSOCKOPT = 1 << 11,
	PLAN_FCNTL = 1 << 12,
	PLAN_IOCTL = 1 << 13,
	PLAN_MMAP = 1 << 14,
};

struct call_plan {
	__u16 flags;
	__u8 routine[ROUTINE_ERRNOS];
	struct capture captures[CALL_ARGUMENTS];
};

/* A field of an entry in io_uring's submission queue. */
struct entry_field {
	__u8 offset, size;
};

struct operation_plan {
	struct call_plan call;
	struct entry_field fields[CALL_ARGUMENTS];
};

struct errno_set {
	__u8 bits[(HIGHEST_ERRNO + 1) / 8];
};

/* Which calls are wanted. It may change while tracing. */
struct call_rules {
	struct call_plan plans[2][PLANNED_NUMBERS]; /* native, compat */
	struct operation_plan operations[URING_OPCODES];
	struct copy_rules copies;
	__u32 string_size;
	struct errno_set errnos; /* the failures to send */
	struct errno_set hidden; /* routine failures to count instead */
	__u64 min_duration_ns;
	bool signals, exits;
	bool netlink, network; /* failures that no syscall returns: of netlink, of other sockets */
	bool failing_only;
	bool count_only;
};

static inline bool errno_set_has(const struct errno_set *set, __u32 number)
{
	return set->bits[(number & HIGHEST_ERRNO) / 8] >> number % 8 & 1;
}

static inline bool is_restart_code(__u32 number)
{
	return number >= FIRST_RESTART_CODE && number <= LAST_RESTART_CODE && number != 515;
}

/* The errno or restart code of a result, or 0. @command is the call's second argument. */
static inline __u32 plan_errno(const struct call_plan *plan, __u64 command, __s64 result)
{
	const __u32 get_owner = 9, bad_descriptor = 9;

	if (result >= 0 || result < -HIGHEST_ERRNO || plan->flags & PLAN_NEVER_FAILS)
		return 0;
	/* F_GETOWN returns a process group as a negative number. */
	if (plan->flags & PLAN_FCNTL && (__u32)command == get_owner && -result != bad_descriptor)
		return 0;
	return (__u32)-result;
}

static inline bool plan_is_routine(const struct call_plan *plan, __u64 command, __u32 number)
{
	/* Of the ioctls, only those that ask whether a file is a terminal. */
	if (plan->flags & PLAN_IOCTL && (command >> 8 & 0xff) != 'T')
		return false;
	return number && (plan->routine[0] == number || plan->routine[1] == number ||
			  plan->routine[2] == number || plan->routine[3] == number);
}

/* A connect that is under way is routine, unless it waits at a full accept queue. */
static inline bool plan_has_cause(const struct call_plan *plan, __u64 command, __u32 number)
{
	return number && !is_restart_code(number) &&
	       (plan->flags & PLAN_CONNECT || !plan_is_routine(plan, command, number));
}

/* Whether a signal with this handler ends the process. */
static inline bool signal_is_fatal(__u64 number, __u64 handler)
{
	/* SIGCHLD to SIGURG, and SIGWINCH, stop the process or are ignored by default. */
	return !handler && !(number >= 17 && number <= 23) && number != 28;
}

enum record_kind {
	RECORD_CALL,
	RECORD_ENTRY,	 /* the arguments of a call whose RECORD_CALL follows */
	RECORD_FOUND,	 /* a success that may end a search or a run of retries, and is no row */
	RECORD_MESSAGE,	 /* a write that may be an error message: pieces of it, and its file */
	RECORD_IDENTITY, /* only the command line, which is gone by the time of the exit */
	RECORD_SIGNAL,	 /* args: number, si_code, sender or address, handler */
	RECORD_EXIT,	 /* args: the wait status */
	/* These have a note; see notes.h. */
	RECORD_SUBMISSION, /* of an io_uring operation, whose opcode is the number */
	RECORD_COMPLETION,
	RECORD_NETLINK,
	RECORD_LOOKUP,
	RECORD_ABANDONED,
	RECORD_DROP,
	/* The rest stand in for perf's records of a detached task, and make no event. */
	RECORD_FORK, /* args: the child's pid and tid */
	RECORD_EXEC,
	RECORD_MAPPING, /* args: enum mapping_argument; the file is the first argument's */
	RECORD_VDSO,
};

enum mapping_argument {
	MAPPING_START,
	MAPPING_END,
	MAPPING_FIRST_PAGE,
	MAPPING_DEVICE, /* as the kernel keeps it, with 20 bits for the minor number */
	MAPPING_INODE,
	MAPPING_GENERATION,
};

/* There are 16 bits for these. */
enum record_flag {
	RECORD_COMPAT = 1 << 0,
	RECORD_TIMED = 1 << 1,
	RECORD_CONTINUED = 1 << 2,
	RECORD_NO_RESULT = 1 << 3,
	RECORD_BLOCKED = 1 << 4,
	RECORD_DEFERRED = 1 << 5, /* a connect whose failure getsockopt() has fetched */
	RECORD_HAS_ENTRY = 1 << 6,
	RECORD_STACK_SHED = 1 << 7,
	RECORD_UNCHECKED = 1 << 8, /* the kernel does not know if its comm or cgroup matches */
	RECORD_NO_DETAIL = 1 << 9, /* a signal's sender, or the signal behind an exit, is unknown */
	RECORD_NO_FIRST_ARGUMENT = 1 << 10, /* the result has replaced it */
	RECORD_NO_STACK = 1 << 11,	    /* the present stack is not the one that matters */
	RECORD_RETRIED = 1 << 14,	    /* a RECORD_FOUND after a failure of the same call */
	RECORD_QUIET = 1 << 15,		    /* an exit with 0, where only failures are rows */
};

/* Items follow it. */
struct record {
	__u32 perf_size; /* perf puts its own word here, which aligns the rest */
	__u16 kind, flags;
	__s32 number;
	__u32 lost; /* on this CPU so far */
	__u64 entry_ns, duration_ns;
	__s64 result;
	__u64 args[CALL_ARGUMENTS];
	__u64 cgroup;
	char comm[16];
};

static inline bool record_is_operation(const struct record *record)
{
	return record->kind == RECORD_SUBMISSION || record->kind == RECORD_COMPLETION;
}

static inline bool record_makes_row(const struct record *record)
{
	return record->kind != RECORD_ENTRY && record->kind != RECORD_SUBMISSION &&
	       record->kind != RECORD_FOUND && record->kind != RECORD_IDENTITY &&
	       record->kind != RECORD_MESSAGE && !(record->flags & RECORD_QUIET);
}

enum item_kind {
	ITEM_MEMORY,
	ITEM_PAYLOAD,	      /* what the argument's memory points to; see struct region */
	ITEM_FILE_COMPONENTS, /* a path's names from the last to the first, a NUL after each */
	ITEM_FILE_UNNAMED,    /* struct unnamed_file */
	ITEM_FILE_TEXT,
	ITEM_CREDENTIALS,
	ITEM_COMMAND_LINE,
	/* For causes. See ttop/explain/kernel_facts.h. */
	ITEM_TASK_FACTS,
	ITEM_DESCRIPTOR_FACTS,
	ITEM_OPEN_FILES, /* holds the items of the sampled descriptors */
	ITEM_EXEC_FACTS,
	ITEM_DEATH_FACTS,
	ITEM_ERROR_OUTPUT,
	ITEM_REMARK_FACTS,
	ITEM_NOTE,  /* a member of union note */
	ITEM_STACK, /* PT_REGS_WORDS registers, then a struct stack_copy */
};

enum item_flag {
	ITEM_CUT = 1 << 0,
	ITEM_UNREADABLE = 1 << 1, /* from its length on */
	ITEM_DELETED = 1 << 2,
	ITEM_LATE = 1 << 3,	/* read after the call, so perhaps not what the kernel saw */
	ITEM_EXECUTED = 1 << 4, /* the kernel's name for the program, not the call's own path */
};

/* In place of an argument's index, for the working directory. */
#define ITEM_CWD CALL_ARGUMENTS

/* Its data follows, padded to 8 bytes. */
struct item {
	__u32 length;
	__u8 kind, argument;
	__u16 flags;
};

/* A pipe, a socket or another file that is in no directory. */
struct unnamed_file {
	__u64 magic, inode;
	__u16 family, protocol;
	__u16 local_port;
	__be16 peer_port;
	__u8 local[16], peer[16];
	char name[64];
};

#define RECORD_GROUPS 64

struct record_credentials {
	__u64 capabilities;
	__u32 uid, euid, fsuid, fsgid;
	__u32 group_count;
	__u32 groups[RECORD_GROUPS];
};

struct cpu_state {
	struct ring_control ring;
	__u64 routine_hidden;
	__u32 lost;
	__u32 busy;
	__u64 padding[6]; /* to a whole cache line */
};

/* Calls that got no row are counted under these keys. */
struct call_key {
	__u32 pid;
	__s32 number;
	__u32 error;
	__u32 compat;
};

struct call_counts {
	__u64 calls, total_ns, max_ns;
	char comm[16];
};
