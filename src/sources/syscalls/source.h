/* The inside of the syscall source. A backend makes records; events.c makes events of them. */
#pragma once

#include <ttop/engine/for_sources.h>
#include <ttop/explain/cause.h>
#include <ttop/sources/why.h>

#include "selection.h"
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

#define SIGNAL_LIMIT 65
#define MISSED_NAMES 4096
#define RECENT_EXITS 16

struct syscalls;

/* BPF or perf events. Embed it in the backend's own state. */
struct backend {
	/* On the control thread, after the source's rules have changed. */
	void (*apply_rules)(struct backend *backend);
	/* Optional; with the capture lock. */
	void (*after_round)(struct backend *backend, uint64_t handled_ns);
	void (*forget_thread)(struct backend *backend, pid_t tid);
	void (*disable)(struct backend *backend);
	void (*close)(struct backend *backend);
};

struct syscalls {
	struct source source;
	const struct syscalls_config *config;
	struct why *why;
	struct blocked *blocked;
	struct causes *causes; /* NULL if none are wanted */

	/* What the screen asks for; the control thread applies it. */
	pthread_mutex_t switches_lock;
	struct switches switches;
	atomic_uint_fast64_t routine_hidden;

	/* The rest is changed with the capture lock, or while no backend runs. */
	struct backend *backend;
	struct catalog catalog;
	struct call_rules rules;
	struct call_totals unsent;     /* calls that became no event */
	struct lost_calls *lost_calls; /* NULL unless the backend can account for all */

	struct map entries; /* the RECORD_ENTRY of each thread's current call */
	uint64_t missed_names[MISSED_NAMES];
	struct recent_exit {
		pid_t pid;
		uint64_t time_ns;
	} recent_exits[RECENT_EXITS];
	size_t exit_count;
	const struct string *errno_texts[HIGHEST_ERRNO + 1];
	const struct event_type *signal_types[SIGNAL_LIMIT], *exit_type;
	struct buffer text;
};

static inline struct syscalls *syscalls_of(struct source *source)
{
	return container_of(source, struct syscalls, source);
}

/* A record with its items sorted out. What it lacks is NULL. */
struct parts {
	const struct record *record;
	size_t size;
	const struct item *memory[CALL_ARGUMENTS], *payload[CALL_ARGUMENTS];
	const struct item *file[CALL_ARGUMENTS + 1];
	const struct item *credentials, *command_line, *stack;
};

/* False if the record is damaged. */
bool parts_parse(struct parts *parts, const void *record, size_t size);
/* Appends an item to a record that is made in user space. */
void record_add_item(struct buffer *record, struct item item, const void *data);

struct occurrence {
	struct thread *thread; /* one that the source wants */
	uint64_t time_ns;
	int cpu;
	const struct user_stack *stack; /* NULL for none */
};

/* source.c, for the backends */

/* Checks the selection against the catalog, then makes the rules and the event types. */
int syscalls_prepare(struct syscalls *syscalls, struct error *err);
/* Counts a routine failure that is to be hidden. */
bool syscalls_hides(struct syscalls *syscalls, const struct record *record);
uint32_t syscalls_errno(const struct syscalls *syscalls, const struct record *record);

/* NULL sets @err. @unavailable says whether the other backend is worth a try. */
struct backend *bpf_backend_open(struct syscalls *syscalls, bool *unavailable, struct error *err);
struct backend *perf_backend_open(struct syscalls *syscalls, struct error *err);

/* events.c and life_events.c, with the capture lock */

const struct event_type *events_call_type(struct syscalls *syscalls, struct syscall *call);
/* Interns and clears the source's text buffer. */
const struct string *events_take_text(struct syscalls *syscalls);
struct value events_errno_value(struct syscalls *syscalls, uint32_t error);
void events_handle(struct syscalls *syscalls, const struct occurrence *where, struct parts *parts);
void events_forget_thread(struct syscalls *syscalls, pid_t tid);
void events_forget_all(struct syscalls *syscalls);
void life_events_add_types(struct syscalls *syscalls);
void life_events_handle(struct syscalls *syscalls, const struct record *record, struct event *head);

/* format.c */

void format_errno(struct buffer *out, int error);
void syscalls_format_summary(struct buffer *out, const struct event *event);
void syscalls_format_text(struct buffer *out, const struct event *event,
			  const struct trace_info *info);
