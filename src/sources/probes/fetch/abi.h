/* The calling convention. */
#pragma once

#include "operand.h"

/* "%di" for a DWARF register number; NULL if a probe cannot fetch it. */
const char *abi_register_name(uint64_t number);
/* Where the integer argument at @index is when a function is entered. */
struct operand abi_argument(size_t index);
/* The same for any parameter, as far as types tell. */
struct operand abi_parameter(const struct c_signature *signature, size_t index);
/* Puts $argN, which a return probe has from the entry, for the register. False if it is none. */
bool abi_name_saved_argument(struct operand *operand);

#ifdef __x86_64__
/* How far the stack pointer is above its value at entry once a function has returned. */
#define ABI_RETURN_POP 8
/* Where the return address is at entry. */
#define ABI_RETURN_ADDRESS "$stack0"
#define ABI_RESULT "%ax"
#define ABI_GOROUTINE "%r14"
#else
#define ABI_RETURN_POP 0
#define ABI_RETURN_ADDRESS "%lr"
#define ABI_RESULT "%x0"
#define ABI_GOROUTINE "%x28"
#endif
