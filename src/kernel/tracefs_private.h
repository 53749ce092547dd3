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
/* Takes and frees all steps, and gives up the identity. */
void cleanup_finish(struct tracing *tracing);
