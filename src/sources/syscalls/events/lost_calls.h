/* Which calls the gaps stand for, by process, syscall and errno. It runs in capture. */
#pragma once

#include "src/sources/syscalls/state.h"

struct lost_calls *lost_calls_alloc(struct syscalls *syscalls);
void lost_calls_free(struct lost_calls *lost);

/* Adds one call for which the store had no room. */
void lost_calls_add(struct lost_calls *lost, const struct call_key *key, const char *comm);
/* Takes the kernel's count of @key so far. */
void lost_calls_update(struct lost_calls *lost, const struct call_key *key,
		       const struct call_counts *counts);
/* The kernel's count of @key starts from zero again. */
void lost_calls_restart(struct lost_calls *lost, const struct call_key *key);

/* Emits what has been added since, as far as the store has room. */
void lost_calls_emit(struct lost_calls *lost, uint64_t time_ns);
/* Emits all the rest, and names the flood in a notice. */
void lost_calls_finish(struct lost_calls *lost, uint64_t time_ns);
