#include "engine_private.h"
#include <ttop/callchain/symbols.h>
#include <ttop/engine/debug_files.h>

void engine_fetch_debug_file(struct engine *engine, const struct location *location)
{
	symbols_fetch_debug_file(engine->symbols, location);
}

unsigned int engine_renamings(struct engine *engine)
{
	return symbols_renamings(engine->symbols);
}
