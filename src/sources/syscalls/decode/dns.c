#include "dns.h"

#include <arpa/nameser.h>

#include "constants.h"

bool dns_read_question(struct dns_question *question, const uint8_t *message, size_t size)
{
	size_t at = NS_HFIXEDSZ, length = 0;

	*question = (struct dns_question){ "." };
	for (size_t label; at < size && (label = message[at]); at += 1 + label) {
		if (label > NS_MAXLABEL || label >= size - at ||
		    length + label + 1 >= sizeof(question->name))
			return false;
		if (length)
			question->name[length++] = '.';
		memcpy(question->name + length, message + at + 1, label);
		length += label;
	}
	if (at + 1 + NS_QFIXEDSZ > size)
		return false;
	question->type = (uint16_t)(message[at + 1] << 8 | message[at + 2]);
	question->code = message[3] & 15;
	return true;
}

void dns_format_type(struct buffer *out, uint16_t type)
{
	constants_format_named(out, "dns_type", type);
}

const char *dns_code_name(uint8_t code)
{
	static const char *const names[] = {
		[ns_r_noerror] = "NODATA",    [ns_r_formerr] = "FORMERR",
		[ns_r_servfail] = "SERVFAIL", [ns_r_nxdomain] = "NXDOMAIN",
		[ns_r_notimpl] = "NOTIMP",    [ns_r_refused] = "REFUSED",
	};

	return code < ARRAY_SIZE(names) ? names[code] : "DNSERROR";
}
