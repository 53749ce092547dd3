/* Which side of a TCP connection sent data last. */
#pragma once

#include <ttop/base/macros.h>

enum tcp_turn {
	TURN_UNKNOWN,
	TURN_SPOKE_LAST, /* or nothing has come yet */
	TURN_HEARD_LAST,
	/* Both happened within one tick of the kernel's clock. */
	TURN_PROBABLY_SPOKE,
	TURN_PROBABLY_HEARD,
};

/* From the kernel's struct tcp_info, which may be NULL. Sets how long ago it last sent data. */
enum tcp_turn tcp_turn_of(const void *info, size_t size, uint32_t *sent_ms);
