/* Which resource limit is behind a failure. Each text is static, and names the remedy too. */
#pragma once

/* For a call that failed with the errno @cause. NULL if no limit explains it. */
const char *limit_behind(int cause);
/* For a thread that could not be started. */
const char *limit_behind_thread(void);
/* NULL unless a limit leaves no memory at all. Safe in a signal handler. */
const char *limit_on_memory_reached(void);
/* A limit that leaves too little for opening and mapping files later on; NULL if there is none. */
const char *limit_nearly_reached(void);
