/* Ends a process together with all that descend from it. */
#pragma once

#include <sys/types.h>

/* SIGTERM, and SIGKILL for what is left after two seconds. @root is a child that is not reaped. */
void process_tree_end(pid_t root);
