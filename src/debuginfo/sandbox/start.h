/* ttop's hold on the spawner, which starts on first need and ends with ttop. */
#pragma once

/* The socket of a new parser, which lives until that is shut down. Else -1 and errno. */
int parser_start(void);
