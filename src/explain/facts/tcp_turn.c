/* A file of its own, since the kernel's header conflicts with the C library's shorter one. */
#include "tcp_turn.h"

#include <linux/tcp.h>
#include <string.h>

enum tcp_turn tcp_turn_of(const void *info, size_t size, uint32_t *sent_ms)
{
	const uint32_t longest_ack_delay_ms = 1000;
	struct tcp_info tcp = { 0 };

	if (!info || size < offsetof(struct tcp_info, tcpi_delivery_rate))
		return TURN_UNKNOWN;
	memcpy(&tcp, info, MIN(size, sizeof(tcp)));
	*sent_ms = tcp.tcpi_last_data_sent;
	if (!tcp.tcpi_data_segs_in || tcp.tcpi_unacked || *sent_ms < tcp.tcpi_last_data_recv)
		return TURN_SPOKE_LAST;
	if (!tcp.tcpi_data_segs_out || *sent_ms > tcp.tcpi_last_data_recv)
		return TURN_HEARD_LAST;
	if (tcp.tcpi_last_ack_recv >= *sent_ms)
		return TURN_PROBABLY_HEARD;
	/* A delayed acknowledgement is of our data. A much later one answers a keep-alive. */
	return *sent_ms - tcp.tcpi_last_ack_recv < longest_ack_delay_ms ? TURN_SPOKE_LAST :
									  TURN_PROBABLY_SPOKE;
}
