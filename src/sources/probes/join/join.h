/*
 * A query whose two events ttop watches and pairs itself. The kernel's triggers apply the target to
 * both, know only the end's thread and kernel stack, and never forget a key. They still serve a
 * query that stays in one thread, and one that others are built on.
 */
#pragma once

#include "src/sources/probes/run/probe.h"

/* On the control thread. All but the first take a NULL join. */

/* Sets @probe->join, if it is a query that ttop could pair. Call it before its type is made. */
void join_alloc(struct probe *probe);
void join_free(struct join *join);
/* If the kernel has to pair them, it succeeds and leaves the join closed. */
int join_open(struct join *join, struct error *err);
bool join_is_open(const struct join *join);
/* Whether processes outside the target pay for it. */
bool join_watches_others(const struct join *join);
void join_anchor_uprobes(struct join *join);
void join_disable(struct join *join);
void join_close(struct join *join);

/* In capture. */
void join_after_round(struct join *join);
void join_thread_changed(struct join *join, enum thread_change change, struct thread *thread);
