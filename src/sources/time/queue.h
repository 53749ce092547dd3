/*
 * The way of every event to the store. It holds them back, in order, while another thread finds
 * the name of a futex or the process behind a socket.
 */
#pragma once

#include <ttop/explain/waits.h>

#include "state.h"

struct time_queue *time_queue_alloc(struct time_source *time);
void time_queue_free(struct time_queue *queue);

/* In capture. With the @call of a finished wait, it fills in the object and the holder. */
void time_queue_emit(struct time_queue *queue, const struct event *head,
		     struct value values[WAIT_SLOTS], const struct wait_call *call);
void time_queue_after_round(struct time_queue *queue);

/* On the control thread: waits until all are emitted, which takes a few seconds at most. */
void time_queue_finish(struct time_queue *queue);
