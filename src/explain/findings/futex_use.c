#include "futex_use.h"

#include <fnmatch.h>
#include <ttop/callchain/stack.h>

/* Only so many lines can belong to the libraries that lie between the program and the futex. */
#define LIBRARY_LINES 24

/* Java builds its locks on conditions, and Python its conditions on locks. The outer one counts. */
static const struct {
	const char *function;
	enum futex_use use;
} uses[] = {
	{ "*pthread_cond_*wait*", FUTEX_USE_SIGNAL },
	{ "*pthread_*join*", FUTEX_USE_SIGNAL },
	{ "*pthread_barrier_wait*", FUTEX_USE_SIGNAL },
	{ "*pthread_mutex_*lock*", FUTEX_USE_LOCK },
	{ "*pthread_rwlock_*lock*", FUTEX_USE_LOCK },
	{ "*Mutex*lock_contended*", FUTEX_USE_LOCK },
	{ "*RwLock*_contended*", FUTEX_USE_LOCK },
	{ "*Condvar*wait*", FUTEX_USE_SIGNAL },
	{ "*thread*::park*", FUTEX_USE_SIGNAL },
	{ "runtime.futexsleep*", FUTEX_USE_SIGNAL },
	{ "ObjectMonitor::[Ee]nter*", FUTEX_USE_LOCK },
	{ "java.util.concurrent.locks.*Lock*.lock*", FUTEX_USE_LOCK },
};

enum futex_use futex_use_of(const struct event *wait)
{
	enum futex_use use = FUTEX_USE_UNKNOWN;
	struct stack_line line = { 0 }, site = { 0 };

	event_call_site(wait, &site);
	for (int i = 0; i < LIBRARY_LINES && stack_next_line(wait->stack, &line); i++) {
		/* Python's own classes wait in its library. Only a lock is called directly. */
		if (line.frame->location->language == LANGUAGE_PYTHON && use == FUTEX_USE_UNKNOWN)
			return line.name == site.name &&
					       !strstr(line.name->file ?: "", "/lib/python") ?
				       FUTEX_USE_LOCK :
				       FUTEX_USE_SIGNAL;
		for (size_t rule = 0; line.name->symbol && rule < ARRAY_SIZE(uses); rule++)
			if (!fnmatch(uses[rule].function, line.name->symbol, 0))
				use = uses[rule].use;
	}
	return use;
}
