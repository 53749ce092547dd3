/*
 * Holds events back, in their order, until the causes of the failures among them are known. All
 * but causes_finish() run in capture.
 */
#pragma once

#include "src/sources/syscalls/state.h"

struct causes *causes_alloc(struct syscalls *syscalls);
void causes_free(struct causes *causes);

/*
 * Emits an event now or when its turn comes. With @evidence, its cause is looked for and goes into
 * the last CAUSE_SLOTS of the @count values. If the store has no room then, a call with a
 * @lost_key is counted under it.
 */
void causes_emit(struct syscalls *syscalls, const struct event *head, struct value *values,
		 size_t count, const struct evidence *evidence, const struct call_key *lost_key);
/* As source_emit_lost(), but it keeps its place among the held events. @remedy is a constant. */
void causes_emit_lost(struct syscalls *syscalls, uint64_t time_ns, int cpu, uint64_t count,
		      const char *remedy);
/* For a call that missed @path, which can be NULL, or with @found for one that found it. */
void causes_note_path(struct causes *causes, pid_t pid, const char *path, bool found);
/* The tries of the process's last search for a library, if it was in vain; with a reference. */
const struct string *causes_take_library_tries(struct causes *causes, pid_t pid);
/* The kernel samples a thread's open files seldom, so this keeps @samples, or returns the last. */
const struct string *causes_recall_open_files(struct causes *causes, const struct event *head,
					      const struct string *samples);
void causes_after_round(struct causes *causes);
/* On the control thread, after the last record: waits until all is emitted. */
void causes_finish(struct causes *causes);
