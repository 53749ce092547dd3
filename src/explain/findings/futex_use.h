/* What a futex is used for, as far as the library functions on the waiter's stack tell. */
#pragma once

#include <ttop/event/event.h>

enum futex_use {
	FUTEX_USE_UNKNOWN,
	FUTEX_USE_LOCK,
	FUTEX_USE_SIGNAL, /* a condition, a queue or the end of a thread */
};

enum futex_use futex_use_of(const struct event *wait);
