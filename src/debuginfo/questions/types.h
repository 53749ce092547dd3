/* The types of a file's DWARF, which stay in its parser and are asked about one by one. */
#pragma once

#include "src/debuginfo/sandbox/ask.h"

void wire_type(struct wire *wire, struct c_type *type);
void wire_member(struct wire *wire, struct c_member *member);
