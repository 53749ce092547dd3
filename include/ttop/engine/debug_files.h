/* Debug files that the user asks for during a run. Any thread may call these; they never wait. */
#pragma once

struct engine;
struct location;

/* See symbols_fetch_debug_file() and symbols_renamings(). */
void engine_fetch_debug_file(struct engine *engine, const struct location *location);
unsigned int engine_renamings(struct engine *engine);
