/* dynamic_events and its profiles, and the operands of USDT markers. */
#include "src/sources/probes/define/listing.h"
#include "src/sources/probes/fetch/marker_operands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size), *rest = text;
	const char *events = strsep(&rest, "|"), *kernel = strsep(&rest, "|");
	const char *user = strsep(&rest, "|");
	struct variables variables = { 0 };
	struct listing listing = { 0 };
	struct buffer fetch = { 0 };
	struct error err;

	listing_parse(&listing, events, kernel ?: "", user ?: "");
	marker_list_variables(rest ?: "", &variables);
	vector_for_each(variable, &variables)
		operand_format(&fetch, &variable->operand, NULL, &err);
	buffer_free(&fetch);
	vector_free(&variables);
	listing_free(&listing);
	free(text);
	return 0;
}
