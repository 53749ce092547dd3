/* Without optimization, a function that calls none keeps its variables in the red zone. */
#include "crashes.c"
