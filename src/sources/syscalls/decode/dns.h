/* Reads the start of a DNS message. It may be cut short or malformed. */
#pragma once

#include <ttop/base/buffer.h>

struct dns_question {
	char name[256]; /* outside bytes, joined by dots */
	uint16_t type;
	uint8_t code; /* of an answer */
};

/* False unless the message has a whole question. */
bool dns_read_question(struct dns_question *question, const uint8_t *message, size_t size);
/* "AAAA". */
void dns_format_type(struct buffer *out, uint16_t type);
/* For an answer without records: "NXDOMAIN", or "NODATA" for code 0. */
const char *dns_code_name(uint8_t code);
