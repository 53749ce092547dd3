#include <ttop/base/units.h>
#include <ttop/engine/options.h>
#include <unistd.h>

#include "engine_private.h"

#define DEFAULT_HISTORY_BYTES (128 * MIB)
#define LARGEST_DEFAULT_RING (16 * MIB)
#define SMALLEST_DEFAULT_RING (512 * KIB)
#define DEFAULT_RINGS_TOTAL (128 * MIB)

struct engine_options *options_complete(const struct engine_options *given)
{
	struct engine_options *options = xnew(struct engine_options);

	*options = *given;
	options->max_stack = MIN(given->max_stack, STACK_MAX_FRAMES);
	options->history_bytes = given->history_bytes ?: DEFAULT_HISTORY_BYTES;
	return options;
}

const struct engine_options *engine_options(const struct engine *engine)
{
	return engine->options;
}

size_t engine_ring_bytes(const struct engine *engine)
{
	size_t bytes = LARGEST_DEFAULT_RING, cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);

	while (bytes > SMALLEST_DEFAULT_RING && bytes * cpus > DEFAULT_RINGS_TOTAL)
		bytes /= 2;
	return engine->options->ring_bytes ?: bytes;
}
