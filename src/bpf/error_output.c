#include <ttop/base/buffer.h>
#include <ttop/bpf/error_output.h>

void error_output_read(const struct error_output *ring, __u64 skipped, struct buffer *out)
{
	uint64_t wanted = ring->written - MIN(skipped, ring->written);
	const char *cut;

	for (uint64_t at = ring->written - MIN(wanted, ERROR_OUTPUT_BYTES); at < ring->written;
	     at++)
		buffer_add_char(out, ring->text[at % ERROR_OUTPUT_BYTES]);
	/* The first line has lost its start. */
	cut = wanted > ERROR_OUTPUT_BYTES ? memchr(out->data, '\n', out->length - 1) : NULL;
	if (cut) {
		out->length -= (size_t)(cut + 1 - out->data);
		memmove(out->data, cut + 1, out->length);
	}
}
