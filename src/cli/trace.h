/* What ttop trace shares with other commands that trace syscalls. */
#pragma once

#include <ttop/sources/syscalls.h>

/* The argument of --engine. */
int trace_choose_engine(struct syscalls_config *config, const char *name, struct error *err);
