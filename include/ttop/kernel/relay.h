/* The processes that carry a terminal's output to its user: sshd, tmux, sudo, an emulator. */
#pragma once

#include <ttop/base/vector.h>

/* Finds them by the pseudo-terminals that they hold, whatever they are called. */
void relay_find(int terminal_fd, struct id_list *pids);
