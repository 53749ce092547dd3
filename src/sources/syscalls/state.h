/* The state of the syscall source. A backend makes records, and events/ makes events of them. */
#pragma once

#include <ttop/engine/for_sources.h>
#include <ttop/explain/cause.h>
#include <ttop/sources/why.h>

#include "catalog/selection.h"
#include "record_items.h"
#include "totals.h"

/* Recordings store these slots and flags. */
enum {
	SLOT_RESULT,
	SLOT_ERRNO,
	SLOT_DURATION,
	SLOT_PATH_LATE,
	SLOT_ARGUMENTS,
};

/* These follow the call's arguments. */
enum {
	TRAILER_CWD,
	TRAILER_FD_PATH,
	TRAILER_STATE,
	TRAILER_LATE,
	TRAILER_PEER,
	TRAILER_WHY,
	TRAILER_CAUSE = TRAILER_WHY + WHY_SLOT_COUNT,
	TRAILER_NOTHING = TRAILER_CAUSE + CAUSE_SLOTS,
};

enum {
	EVENT_CONTINUED = EVENT_SOURCE_FLAG,
	EVENT_BLOCKED = EVENT_SOURCE_FLAG << 1,
	EVENT_DEFERRED = EVENT_SOURCE_FLAG << 2,
	EVENT_LATE = EVENT_SOURCE_FLAG << 3,
};

enum socket_failure_type {
	NETLINK_ERROR,
	FAILED_LOOKUP,
	ABANDONED_CONNECT,
	ABANDONED_REQUEST,
	SOCKET_OVERFLOW,
	SOCKET_FAILURE_TYPES
};

#define SIGNAL_LIMIT 65
#define MISSED_NAMES 4096
#define RECENT_EXITS 16

struct syscalls {
	struct source source;
	const struct syscalls_config *config;
	struct why *why;
	struct blocked *blocked;
	struct causes *causes;	   /* NULL if none are wanted */
	struct messages *messages; /* NULL until the first */

	/* What the screen asks for; the control thread applies it. */
	pthread_mutex_t switches_lock;
	struct switches switches;
	atomic_uint_fast64_t routine_hidden;

	/* The rest is changed in capture, or while no backend runs. */
	struct backend *backend;
	struct catalog catalog;
	struct call_rules rules;
	struct call_totals unsent;     /* calls that became no event */
	struct lost_calls *lost_calls; /* NULL unless the backend can account for all */

	struct map active_threads; /* those that made a call since blocked calls were last looked
				      for */
	pid_t last_active_thread;
	struct map entries;	/* the RECORD_ENTRY of each thread's current call */
	struct map submissions; /* of io_uring operations, by the kernel's address */
	uint64_t missed_names[MISSED_NAMES];
	struct recent_exit {
		pid_t pid;
		uint64_t time_ns;
	} recent_exits[RECENT_EXITS];
	size_t exit_count;
	const struct string *errno_texts[HIGHEST_ERRNO + 1];
	const struct event_type *signal_types[SIGNAL_LIMIT], *exit_type;
	const struct event_type *socket_failure_types[SOCKET_FAILURE_TYPES];
	struct buffer text;
};

static inline struct syscalls *syscalls_of(struct source *source)
{
	return container_of(source, struct syscalls, source);
}

/* The errno or restart code of a call's record, or 0. */
static inline uint32_t syscalls_errno(const struct syscalls *syscalls, const struct record *record)
{
	return plan_errno(rules_plan_of(&syscalls->rules, record), record->args[1], record->result);
}

static inline struct switches syscalls_switches(struct syscalls *syscalls)
{
	struct switches switches;

	pthread_mutex_lock(&syscalls->switches_lock);
	switches = syscalls->switches;
	pthread_mutex_unlock(&syscalls->switches_lock);
	return switches;
}
