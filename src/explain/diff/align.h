/* Decides which programs, files and peers of two runs are the same ones. */
#pragma once

#include "run.h"

/* Sets the keys and the place of every fact. Tells in @remarks what it took for the same. */
void runs_align(struct run runs[SIDE_COUNT], struct name_list *remarks);
