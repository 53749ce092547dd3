/* A USDT marker's arguments, which it gives in the assembler's syntax. */
#pragma once

#include "operand.h"

/* Adds arg1, arg2 and so on. */
void marker_list_variables(const char *operands, struct variables *out);
