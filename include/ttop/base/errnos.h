/* Error numbers by name, the kernel's restart codes included. */
#pragma once

#include <ttop/base/macros.h>

#define ERRNO_MAX 4095

/* "ENOENT", or NULL for a number without a name. */
const char *errno_name(int number);
/* "No such file or directory"; never NULL. */
const char *errno_text(int number);
/* From a name in any case, or a number; 0 if it is neither. */
int errno_parse(const char *text);
/* A code by which the kernel restarts an interrupted call. The program never sees it. */
bool errno_is_restart(int number);
