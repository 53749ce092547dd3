/* Reads netlink messages and the errors in them. Any may be cut short or malformed. */
#pragma once

#include <ttop/base/buffer.h>

/* The request that was refused, escaped: "NEWROUTE 192.0.2.0/24 via 198.51.100.1". */
void netlink_format_request(struct buffer *out, int protocol, const char *reply, size_t size);
/* Adds a space and the link, address or route that a message of rtnetlink names, if any. */
void netlink_format_object(struct buffer *out, int type, const char *body, size_t size);
/* Points @text at the kernel's reason, and returns its length; 0 if the reply has none. */
size_t netlink_find_reason(const char *reply, size_t size, const char **text);
