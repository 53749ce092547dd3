/* The state of a watch, shared by its control side and its capture side. */
#pragma once

#include "lines.h"
#include "recorder.h"

#include <pthread.h>
#include <ttop/sources/why.h>

struct why {
	struct source *source;
	bool always;
	atomic_bool active; /* there is something to explain */

	/* Set on the control thread, in capture. */
	struct recorder *recorder;
	/* These outlive the recorder while a command is run again. */
	struct kernel_code *code;
	struct kernel_lines *lines; /* NULL without debug information */

	/* In capture. */
	VECTOR(const struct task *)
	suspects; /* failed on a whole system, and are not followed yet */
	uint64_t calls_walked;
	bool told_of_wait, told_of_lack, told_of_loss;

	/* On the control thread. */
	bool started;	     /* after that, a failure does not stop the source */
	unsigned int served; /* the number of the request that these fields belong to */
	struct id_list followed;
	bool told_of_limit;
	struct name_list calls; /* that the source shows; none for all */

	pthread_mutex_t lock; /* for what follows; never held around capture_call() */
	unsigned int asked;   /* counts requests */
	bool update_posted;
	struct why_status status;
};

/* Asks the control thread to start or stop tracing to match this state. Needs @why->lock. */
void why_post_update(struct why *why);
/* Ends the watch in @phase. @note may be NULL. Needs @why->lock. */
void why_conclude(struct why *why, enum why_phase phase, const char *note);
