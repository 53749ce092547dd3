/* What a thread spends its time on. The BPF program includes this header too. */
#pragma once

enum thread_state {
	STATE_RUNNING,
	STATE_SLEEPING,
	STATE_UNINTERRUPTIBLE,
	STATE_RUNNABLE,
	STATE_THROTTLED,
	STATE_STOPPED,
	STATE_FROZEN,
	STATE_COUNT,
};

/* The most descriptors that are noted with a wait. */
#define WAIT_DESCRIPTORS 4
#define NO_CALL (-1)

static inline int state_is_blocked(enum thread_state state)
{
	return state == STATE_SLEEPING || state == STATE_UNINTERRUPTIBLE;
}
