/* The handle, shared by the tracefs and cleanup files. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <ttop/kernel/cleanup.h>

struct tracing {
	int root;
	pthread_mutex_t lock; /* for what follows */
	char identity[32];
	int identity_fd; /* holds the lock that says "alive" */
	bool hooked;
	_Atomic(struct cleanup *) latest;
};

/* One write after opening with @flags. Async-signal-safe; -1 leaves errno set. */
int tracing_write(const struct tracing *tracing, const char *path, int flags, const char *text);
/* Whether the kernel's lockdown forbids tracing. */
bool tracing_is_locked_down(void);
/* Runs and frees all cleanup steps, and releases the identity's lock. */
void cleanup_finish(struct tracing *tracing);

/* The instance that marks the top level as borrowed. Its buffer notes what must be put back. */
#define TOP_JOURNAL_PURPOSE "top"

bool top_is_journal(const char *instance);
/* Fails, naming what is in use, unless the top level is as after boot. */
int top_check_idle(struct tracing *tracing, struct error *err);
/* The size that the top-level buffer will get on its first use; 0 once it is expanded. */
size_t top_due_kilobytes(struct tracing *tracing);
/* Writes the value of @path to the journal at @journal, and registers a step that restores it. */
struct cleanup *top_remember(struct tracing *tracing, const char *journal, const char *path,
			     struct error *err);
/* Restores the settings in the journal of a run that was killed. */
void top_restore(struct tracing *tracing, const char *journal);
